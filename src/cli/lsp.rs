//! `kubeorder lsp`.

use super::{CommandError, RunStatus, STACK_BYTES};

pub fn run() -> Result<RunStatus, CommandError> {
    let served = crate::lsp::serve(STACK_BYTES);
    crate::system::cleanup::stop_renderers();
    let was_shut_down = served.map_err(|error| CommandError::Other(error.to_string()))?;
    // The protocol asks for status 1 after an exit without a shutdown.
    Ok(if was_shut_down {
        RunStatus::Clean
    } else {
        RunStatus::Findings
    })
}
