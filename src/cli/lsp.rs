//! `kubeorder lsp`.

use super::{Error, STACK_BYTES, Status};

pub fn run() -> Result<Status, Error> {
    let served = crate::lsp::serve(STACK_BYTES);
    crate::system::cleanup::stop_renderers();
    let was_shut_down = served.map_err(|error| Error::Other(error.to_string()))?;
    // The protocol asks for status 1 after an exit without a shutdown.
    Ok(if was_shut_down { Status::Clean } else { Status::Findings })
}
