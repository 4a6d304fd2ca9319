//! `kubeorder lsp`, as an editor uses it.

mod neovim;
mod server;
