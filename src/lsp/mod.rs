//! The language server. Protocol types stay within this module.
//!
//! One thread holds all state, and checks the sets with the open buffers laid over them. Reading
//! from disk and rendering happen in the [`background`], whose results arrive among the client's
//! messages.

mod actions;
mod background;
mod buffers;
mod client;
mod convert;
mod definition;
mod drafts;
mod hover;
mod live_set;
mod newcomers;
mod publish;
mod rendered;
mod server;
mod transport;
mod workspace;
mod written;

use std::io;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use lsp_server::{ErrorCode, Message};

use background::{Background, Done};
use server::Server;

/// How long typing must pause before the other sets of a project learn of it, and before a build
/// runs.
const PAUSE: Duration = Duration::from_millis(200);

enum ServerEvent {
    Message(Message),
    Malformed(ErrorCode, String),
    /// The client's stream has ended.
    Closed(io::Result<()>),
    Done(Done),
}

/// Serves on standard input and output until the client leaves. True if it asked for a shutdown
/// first.
pub fn serve(stack_bytes: usize) -> io::Result<bool> {
    let (sender, events) = mpsc::channel();
    let mut server = Server::new(Background::new(sender.clone(), stack_bytes)?);
    std::thread::Builder::new().spawn(move || transport::listen(&sender))?;
    match run(&mut server, &events) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error),
        _ => Ok(server.is_shut_down),
    }
}

fn run(server: &mut Server, events: &Receiver<ServerEvent>) -> io::Result<()> {
    loop {
        let patience = if server.awaits_pause() {
            PAUSE
        } else {
            Duration::MAX
        };
        let first = match events.recv_timeout(patience) {
            Ok(event) => Some(event),
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
            Err(RecvTimeoutError::Timeout) => {
                server.after_pause();
                None
            }
        };
        // All that has queued up is taken in first, so that a burst of edits costs one check.
        for event in first.into_iter().chain(events.try_iter()) {
            match event {
                ServerEvent::Message(Message::Notification(notice)) if notice.method == "exit" => {
                    return Ok(());
                }
                ServerEvent::Message(Message::Notification(notice)) => server.notice(notice)?,
                ServerEvent::Message(Message::Request(request)) => server.request(request)?,
                ServerEvent::Message(Message::Response(_)) => {}
                ServerEvent::Malformed(code, reason) => transport::refuse(code, &reason)?,
                ServerEvent::Closed(result) => return result,
                ServerEvent::Done(done) => server.take(done),
            }
        }
        server.catch_up()?;
    }
}

/// A bug costs the one piece of work, and not the editor's server.
fn guarded<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).map_err(|_| {
        "an internal error, which is a bug; the server's log has the details".to_owned()
    })
}
