//! `kubeorder lsp`, as an editor uses it.

mod neovim;
mod outside_changes;
mod server;
