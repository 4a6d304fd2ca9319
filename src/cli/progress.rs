//! A line on the terminal that shows that a long run is getting on.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use crate::base::wording;
use crate::system::Files;

/// A run that ends sooner shows nothing.
const PATIENCE: Duration = Duration::from_millis(700);
const REFRESH: Duration = Duration::from_millis(100);

/// Runs `work`, which must print nothing. The line is gone by the time that it returns.
pub fn during<T>(doing: &str, files: &Files, work: impl FnOnce() -> T) -> T {
    if !io::stderr().is_terminal() || std::env::var_os("TERM").is_some_and(|term| term == "dumb") {
        return work();
    }
    let (running, ended) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let began = Instant::now();
            let mut wait = PATIENCE;
            let mut width = 0;
            while ended.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                let line = format!(
                    "{doing}: {} read, {:.1} s",
                    wording::count(files.count(), "file"),
                    began.elapsed().as_secs_f32()
                );
                let _ = write!(io::stderr(), "\r{line}");
                wait = REFRESH;
                width = line.len();
            }
            if width > 0 {
                let _ = write!(io::stderr(), "\r{:width$}\r", "");
            }
        });
        let result = work();
        drop(running);
        result
    })
}
