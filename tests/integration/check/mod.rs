//! `kubeorder check`: which sets it finds, how it renders them, and what it reports.

mod admission;
mod appliers;
mod cache;
mod command_line;
mod config;
mod coverage;
mod custom_resources;
mod discovery;
mod heuristics;
mod kubectl_order;
mod openshift;
mod owners;
mod references;
mod rendering;
mod sending;
mod signals;
mod unknown_kinds;
mod waits_and_hooks;
