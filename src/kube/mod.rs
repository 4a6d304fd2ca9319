//! What Kubernetes is: objects, versions, what a new cluster has, and what objects need and
//! provide.

pub mod cluster;
pub mod formats;
pub mod installers;
pub mod keys;
pub mod kind;
pub mod manifest;
pub mod needs;
pub mod stored_data;
pub mod target;
