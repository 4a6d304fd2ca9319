//! No command shows a secret.

mod credentials;
mod values;
