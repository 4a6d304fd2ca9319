//! A line on the terminal that shows that a long run is getting on.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::base::wording;
use crate::system::Files;

/// A run that ends sooner shows nothing.
const PATIENCE: Duration = Duration::from_millis(700);
const REFRESH: Duration = Duration::from_millis(100);

/// Runs `work`, which must print nothing. The line is gone by the time that it returns.
pub fn during<T>(doing: &str, files: &Files, work: impl FnOnce() -> T) -> T {
    // indicatif draws on standard error, and only if that is a terminal that can clear a line.
    let line = ProgressBar::no_length();
    if line.is_hidden() {
        return work();
    }
    line.set_style(ProgressStyle::with_template("{msg}").expect("the template is valid"));
    let (running, ended) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let mut wait = PATIENCE;
            while ended.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                let read = wording::count(files.count(), "file");
                line.set_message(format!(
                    "{doing}: {read} read, {:.1} s",
                    line.elapsed().as_secs_f32()
                ));
                wait = REFRESH;
            }
            line.finish_and_clear();
        });
        let result = work();
        drop(running);
        result
    })
}
