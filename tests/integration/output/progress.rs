//! The line that a long run shows on a terminal.
#![cfg(unix)]

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;
use std::sync::mpsc;
use std::time::Duration;

use crate::common::Folder;
use crate::common::objects::namespace;
use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};

/// The end that a terminal reads, and the end that a program writes.
fn terminal() -> (File, File) {
    let screen = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    pty::grantpt(&screen)
        .and_then(|()| pty::unlockpt(&screen))
        .unwrap();
    let name = pty::ptsname(&screen, Vec::new()).unwrap();
    let device = rustix::fs::open(name, OFlags::RDWR | OFlags::NOCTTY, Mode::empty()).unwrap();
    (screen.into(), device.into())
}

#[test]
fn a_long_run_shows_its_progress_and_then_clears_it() {
    let (folder, (screen, device)) = (Folder::empty(), terminal());
    let mut command = folder.command(&["-"]);
    command
        .env("TERM", "xterm")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(device);
    let mut run = command.spawn().unwrap();
    drop(command);
    let mut screen = BufReader::new(screen);

    // The run lasts for as long as its input is open: until a line has shown, or it is clear that
    // none will.
    let (mut input, (shown, is_shown)) = (run.stdin.take().unwrap(), mpsc::channel::<()>());
    std::thread::spawn(move || {
        let _ = is_shown.recv_timeout(Duration::from_mins(1));
        input.write_all(namespace("shop").as_bytes()).unwrap();
    });
    let mut written = Vec::new();
    screen.read_until(b',', &mut written).unwrap();
    assert!(written.ends_with(b"Reading: 0 files read,"), "{written:?}");
    drop(shown);
    // A terminal whose program has ended gives an error in place of the end of the file.
    let _ = screen.read_to_end(&mut written);
    assert!(written.ends_with(b"\r\x1b[2K"), "{written:?}");
    let run: crate::common::Run = run.wait_with_output().unwrap().into();
    assert!(
        run.stdout.starts_with("No problems in 1 object"),
        "{}",
        run.stdout
    );
}
