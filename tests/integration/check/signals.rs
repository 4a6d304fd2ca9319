//! A renderer, its children and its temporary files do not outlast kubeorder.
#![cfg(unix)]

use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use crate::common::{Folder, programs};
use rustix::process::{Pid, Signal, kill_process};

/// Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_mins(1);

/// The shell stands in for Helm, and so runs the script named `template`. That and its child hold a
/// named pipe open.
const SCRIPT: &str = "exec 3> pipe; : > \"$TMPDIR/clone\"; /bin/sleep 120 & echo >&3; wait";

const APPLICATION: &str = "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: shop}\n\
                           spec: {source: {path: shop, helm: {values: 'password: hunter2'}}}\n";

struct Rendering {
    folder: Folder,
    kubeorder: Child,
    /// Gets a message once the renderer has a child, and another once both have ended.
    events: mpsc::Receiver<()>,
}

impl Rendering {
    fn start(shell_prelude: &str, timeout: &str) -> Self {
        let chart = (
            "shop/Chart.yaml",
            "apiVersion: v2\nname: shop\nversion: 1.0.0\n",
        );
        let folder = Folder::new([
            chart,
            ("app.yaml", APPLICATION),
            ("template", SCRIPT),
            (".git/HEAD", ""),
        ]);
        let (pipe, temporary) = (folder.path().join("pipe"), folder.path().join("tmp"));
        std::fs::create_dir(&temporary).unwrap();
        std::os::unix::fs::symlink("/bin/sh", folder.path().join("helm")).unwrap();
        assert!(
            programs::command("mkfifo")
                .arg(&pipe)
                .status()
                .unwrap()
                .success()
        );
        let (sender, events) = mpsc::channel();
        std::thread::spawn(move || {
            let mut pipe = std::fs::File::open(pipe).unwrap();
            while pipe
                .read(&mut [0])
                .is_ok_and(|length| sender.send(()).is_ok() && length > 0)
            {}
        });
        let mut command = programs::command("/bin/sh");
        command.args([
            "-c",
            &format!("{shell_prelude} exec \"$0\" shop"),
            env!("CARGO_BIN_EXE_kubeorder"),
        ]);
        command
            .current_dir(folder.path())
            .env("PATH", folder.path())
            .env("TMPDIR", temporary);
        command
            .env("KUBEORDER_RENDER_TIMEOUT", timeout)
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let kubeorder = command.spawn().unwrap();
        events.recv_timeout(PATIENCE).expect("the renderer starts");
        Self {
            folder,
            kubeorder,
            events,
        }
    }

    fn send(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.kubeorder), signal).unwrap();
    }

    fn temporary_files(&self) -> Vec<String> {
        let entries = ignore::WalkBuilder::new(self.folder.path().join("tmp"))
            .standard_filters(false)
            .build();
        entries
            .skip(1)
            .map(|entry| entry.unwrap().file_name().display().to_string())
            .collect()
    }

    /// Waits for kubeorder, and asserts that nothing is left of the renderer.
    fn end(mut self) -> std::process::ExitStatus {
        let status = self.kubeorder.wait().unwrap();
        self.events
            .recv_timeout(PATIENCE)
            .expect("the renderer and its child end");
        assert_eq!(self.temporary_files(), [""; 0]);
        status
    }
}

#[test]
fn a_signal_ends_the_renderer_and_removes_the_values() {
    let rendering = Rendering::start("", "100");
    let files = rendering.temporary_files();
    assert!(
        [".values-0.yaml", "clone"]
            .iter()
            .all(|name| files.iter().any(|file| file == name)),
        "{files:?}"
    );
    rendering.send(Signal::TERM);
    assert_eq!(rendering.end().signal(), Some(Signal::TERM.as_raw()));
}

#[test]
fn a_timeout_ends_the_renderers_children() {
    assert_eq!(Rendering::start("", "3").end().code(), Some(2));
}

#[test]
fn an_ignored_signal_stays_ignored() {
    let rendering = Rendering::start("trap '' HUP;", "100");
    rendering.send(Signal::HUP);
    rendering.send(Signal::TERM);
    assert_eq!(rendering.end().signal(), Some(Signal::TERM.as_raw()));
}
