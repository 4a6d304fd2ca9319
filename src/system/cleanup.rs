//! Ends the running renderers and removes their temporary files when kubeorder is interrupted or
//! terminated.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStderr, ChildStdout, Command, ExitStatus};
use std::sync::{Mutex, MutexGuard};

use tempfile::TempDir;

use crate::base::mutex::lock;

/// What a signal must not leave behind. It is static because a signal is sent to the whole process.
struct Live {
    /// The ids of the renderers, each of which leads a process group.
    processes: Vec<u32>,
    folders: Vec<PathBuf>,
}

static LIVE: Mutex<Live> = Mutex::new(Live {
    processes: Vec::new(),
    folders: Vec::new(),
});

fn live() -> MutexGuard<'static, Live> {
    #[cfg(unix)]
    unix::watch_signals();
    lock(&LIVE)
}

/// A temporary folder that is removed when it is dropped, and also on a signal.
pub struct Scratch {
    /// Canonical.
    path: PathBuf,
    folder: Option<TempDir>,
}

impl Scratch {
    pub fn new() -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        // It may hold a chart's values.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let mut live = live();
        let folder = builder.tempdir()?;
        let path = folder.path().canonicalize()?;
        live.folders.push(path.clone());
        Ok(Self {
            path,
            folder: Some(folder),
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let mut live = live();
        drop(self.folder.take());
        live.folders.retain(|path| *path != self.path);
    }
}

/// A renderer's process. If it is dropped while it runs, it is killed with all that it has started.
pub struct Process {
    child: Child,
    has_exited: bool,
}

impl Process {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        #[cfg(unix)]
        unix::isolate(command);
        let mut live = live();
        let child = command.spawn()?;
        live.processes.push(child.id());
        Ok(Self {
            child,
            has_exited: false,
        })
    }

    pub fn take_pipes(&mut self) -> io::Result<(ChildStdout, ChildStderr)> {
        self.child
            .stdout
            .take()
            .zip(self.child.stderr.take())
            .ok_or_else(|| io::ErrorKind::BrokenPipe.into())
    }

    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        // Once the process is reaped its id may be given to another, so both steps happen under the
        // lock.
        let mut live = live();
        let status = self.child.try_wait()?;
        if status.is_some() {
            self.has_exited = true;
            live.processes.retain(|id| *id != self.child.id());
        }
        Ok(status)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.has_exited {
            return;
        }
        let mut live = live();
        #[cfg(unix)]
        unix::kill_group(self.child.id());
        let _ = self.child.kill().and_then(|()| self.child.wait());
        live.processes.retain(|id| *id != self.child.id());
    }
}

/// For a process that ends while renderers may still run on other threads.
pub fn stop_renderers() {
    stop(&lock(&LIVE));
}

fn stop(live: &Live) {
    #[cfg(unix)]
    for &leader in &live.processes {
        unix::kill_group(leader);
    }
    for folder in &live.folders {
        let _ = std::fs::remove_dir_all(folder);
    }
}

#[cfg(unix)]
mod unix {
    use std::ffi::c_int;
    use std::os::unix::process::CommandExt;
    use std::process::Command;
    use std::sync::Once;

    use rustix::process::{self, Pid, Signal};
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    use signal_hook::iterator::Signals;

    /// Gives the program a process group of its own, so that its children can be killed with it.
    pub fn isolate(command: &mut Command) {
        command.process_group(0);
        // SIGKILL cannot be handled, and no longer reaches the program through kubeorder's own
        // group.
        // SAFETY: the closure makes one system call, and neither allocates nor locks.
        #[cfg(target_os = "linux")]
        unsafe {
            command.pre_exec(|| {
                Ok(process::set_parent_process_death_signal(Some(
                    Signal::KILL,
                ))?)
            });
        }
    }

    pub fn kill_group(leader: u32) {
        if let Some(group) = Pid::from_raw(leader.cast_signed()) {
            let _ = process::kill_process_group(group, Signal::KILL);
        }
    }

    pub fn watch_signals() {
        static WATCH: Once = Once::new();
        WATCH.call_once(|| {
            let fatal = [SIGHUP, SIGINT, SIGQUIT, SIGTERM]
                .into_iter()
                .filter(|signal| has_default_action(*signal));
            let Ok(mut signals) = Signals::new(fatal) else {
                return;
            };
            std::thread::spawn(move || {
                if let Some(signal) = signals.forever().next() {
                    // The lock is held to the end, so that no renderer starts and none is reported
                    // as failed.
                    let live = super::live();
                    super::stop(&live);
                    let _ = signal_hook::low_level::emulate_default_handler(signal);
                }
            });
        });
    }

    /// A signal that `nohup` ignores, or that a program which embeds kubeorder handles, must not
    /// end the process.
    fn has_default_action(signal: c_int) -> bool {
        // SAFETY: all zeroes are a valid `sigaction`, and without a new action the call only fills
        // it in.
        unsafe {
            let mut current: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &raw mut current) == 0
                && current.sa_sigaction == libc::SIG_DFL
        }
    }
}
