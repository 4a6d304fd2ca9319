//! Messages on standard input and output.
//!
//! lsp-server's own connection ends at the first malformed message, and allocates whatever a header
//! claims.

use std::io::{self, BufRead, Read, Write};
use std::sync::mpsc::Sender;

use lsp_server::{ErrorCode, Message, Notification};
use serde::Serialize;
use serde_json::json;

use super::ServerEvent;

const MAX_HEADER_LEN: u64 = 1024;

pub fn listen(events: &Sender<ServerEvent>) {
    let mut input = io::stdin().lock();
    loop {
        let event = match body(&mut input) {
            Ok(Some(body)) => parse(&body),
            end => ServerEvent::Closed(end.map(drop)),
        };
        let is_last = matches!(event, ServerEvent::Closed(_));
        if events.send(event).is_err() || is_last {
            return;
        }
    }
}

fn body(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut length = None;
    loop {
        let mut line = String::new();
        if input.take(MAX_HEADER_LEN).read_line(&mut line)? == 0 {
            return Ok(None);
        } else if line.trim().is_empty() {
            break;
        }
        let (name, value) = line.split_once(':').ok_or_else(malformed)?;
        if name.eq_ignore_ascii_case("content-length") {
            length = value.trim().parse::<u64>().ok();
        }
    }
    let length = length.ok_or_else(malformed)?;
    let mut body = Vec::new();
    let read = input.take(length).read_to_end(&mut body)?;
    Ok(if read as u64 == length {
        Some(body)
    } else {
        None
    })
}

fn malformed() -> io::Error {
    io::Error::other(
        "the input is not a message with a Content-Length; this command is for editors",
    )
}

fn parse(body: &[u8]) -> ServerEvent {
    match serde_json::from_slice(body).map(serde_json::from_value) {
        Ok(Ok(message)) => ServerEvent::Message(message),
        Ok(Err(_)) => ServerEvent::Malformed(
            ErrorCode::InvalidRequest,
            "this is no request, response or notification".into(),
        ),
        Err(error) => {
            ServerEvent::Malformed(ErrorCode::ParseError, format!("this is not JSON: {error}"))
        }
    }
}

pub fn send(message: impl Into<Message>) -> io::Result<()> {
    message.into().write(&mut io::stdout().lock())
}

pub fn notify(method: &str, params: impl Serialize) -> io::Result<()> {
    send(Notification::new(method.to_owned(), params))
}

/// Answers a message whose id could not be read.
pub fn refuse(code: ErrorCode, reason: &str) -> io::Result<()> {
    let body =
        json!({"jsonrpc": "2.0", "id": null, "error": {"code": code as i32, "message": reason}})
            .to_string();
    let mut out = io::stdout().lock();
    write!(out, "Content-Length: {}\r\n\r\n{body}", body.len())?;
    out.flush()
}
