//! The commands and their flags.

use std::io::IsTerminal;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ColorChoice, Parser, Subcommand};

use crate::load::Settings;
use crate::report::Format;
use crate::set::Applier;
use crate::target::{Platform, Version};

/// Tells you, offline, whether a folder of Kubernetes or OpenShift manifests will apply, and
/// where and why not.
#[derive(Parser)]
#[command(name = "kubeorder", version, args_conflicts_with_subcommands = true)]
#[command(after_help = "Exit status: 0 no error, 1 errors found, 2 the run could not be done.")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub check: CheckArgs,
}

#[derive(Subcommand)]
pub enum Command {
    /// Check that the manifests will apply (the default)
    Check(CheckArgs),
    /// Show the order, the waits and the dependencies
    Plan(super::plan::PlanArgs),
    /// Show a rule's page, or list the rules
    Explain { rule: Option<String> },
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man {
        /// Write the pages of all the commands into this folder instead
        #[arg(long, value_name = "FOLDER")]
        into: Option<PathBuf>,
    },
}

#[derive(Args)]
pub struct CheckArgs {
    #[command(flatten)]
    pub set: SetArgs,
    /// How to write the findings
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    /// When to colour the output; auto honours NO_COLOR
    #[arg(long, value_name = "WHEN", default_value_t)]
    color: ColorChoice,
}

impl CheckArgs {
    pub fn wants_color(&self) -> bool {
        let is_refused = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
            || std::env::var_os("TERM").is_some_and(|term| term == "dumb");
        self.color == ColorChoice::Always
            || self.color == ColorChoice::Auto && !is_refused && std::io::stdout().is_terminal()
    }
}

/// The value of a flag that takes `auto`.
#[derive(Clone, Copy)]
pub struct Auto<T>(Option<T>);

fn auto_or<T: Copy + Send + Sync + 'static>(
    all: &'static [T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = Auto<T>> {
    let names = std::iter::once("auto").chain(all.iter().copied().map(name));
    PossibleValuesParser::new(names).map(move |given| Auto(all.iter().copied().find(|value| name(*value) == given)))
}

#[derive(Args)]
pub struct SetArgs {
    /// Files and folders that form one set, applied in this order; `-` reads standard input
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// What applies the manifests [default: auto]
    #[arg(long, value_parser = auto_or(Applier::ALL, Applier::name))]
    pub applier: Option<Auto<Applier>>,
    /// What the cluster runs [default: auto]
    #[arg(long, value_parser = auto_or(Platform::ALL, Platform::name))]
    pub platform: Option<Auto<Platform>>,
    /// The cluster's version, such as 1.33 [default: the newest bundled]
    #[arg(long, value_name = "VERSION")]
    pub kubernetes_version: Option<Version>,
    /// Manifests of objects that the cluster has already (repeatable)
    #[arg(long, value_name = "PATH")]
    pub existing: Vec<PathBuf>,
    /// A folder of JSON schemas, or a cluster's OpenAPI dump (repeatable)
    #[arg(long, value_name = "PATH")]
    pub schemas: Vec<PathBuf>,
    /// The namespace for objects that name none, as kubectl's and Helm's -n
    #[arg(long, short, value_name = "NAME")]
    pub namespace: Option<String>,
    /// A Helm values file (repeatable)
    #[arg(long, value_name = "FILE")]
    pub values: Vec<PathBuf>,
}

impl SetArgs {
    pub fn settings(&self) -> Settings {
        Settings {
            paths: if self.paths.is_empty() { vec![".".into()] } else { self.paths.clone() },
            applier: self.applier.and_then(|Auto(applier)| applier),
            platform: self.platform.and_then(|Auto(platform)| platform),
            version: self.kubernetes_version,
            existing: self.existing.clone(),
            schemas: self.schemas.clone(),
            namespace: self.namespace.clone(),
            values: self.values.clone(),
            ..Settings::default()
        }
    }
}
