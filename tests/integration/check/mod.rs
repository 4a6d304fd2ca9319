//! `kubeorder check`: which sets it finds, how it renders them, and what it reports.

mod admission;
mod application_sets;
mod applications;
mod appliers;
mod cache;
mod clusters;
mod command_line;
mod config;
mod coverage;
mod custom_resources;
mod discovery;
mod failed_builds;
mod guesses;
mod helm_releases;
mod heuristics;
mod ignores;
mod jsonnet;
mod kubectl_order;
mod merge_keys;
mod names_within;
mod never_finishes;
mod openshift;
mod owners;
mod references;
mod rendering;
mod resource_sets;
mod roots;
mod sending;
mod shared_objects;
mod signals;
mod unknown_kinds;
mod unlisted_files;
mod unseen_charts;
mod waits_and_hooks;

const CONFIG: &str = ".kubeorder.yaml";
const INVALID: &str = "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: Not_Valid\n";
