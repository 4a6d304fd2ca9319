//! The commands and their flags.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ColorChoice, Parser, Subcommand};

use crate::config::{Flags, Programs, SettingsLayer};
use crate::diagnostic::Severity;
use crate::kube::formats::DNS_LABEL;
use crate::kube::target::{OpenShiftVersion, Platform, Version};
use crate::output::findings::Format;
use crate::set::Applier;

/// Tells you, offline, whether a folder of Kubernetes or OpenShift manifests will apply, and
/// where and why not.
#[derive(Parser)]
#[command(name = "kubeorder", version, args_conflicts_with_subcommands = true)]
#[command(
    after_help = "Exit status: 0 no error, 1 errors found (see --fail-on), 2 the run could not be done."
)]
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
    /// Print the objects that would be sent, in apply order, with the values of Secrets hidden
    Render(SetArgs),
    /// Show what a change does to the objects, field by field, and whether it will apply
    Diff(super::diff::DiffArgs),
    /// Repair what can be repaired: order, prefixes, quotes and the ClusterOperator stub
    Fix(super::fix::FixArgs),
    /// Write down what the cluster of the current kubectl context has, for --existing
    Snapshot(super::snapshot::SnapshotArgs),
    /// Fetch the charts, remote bases and schemas that the repository names, and write
    /// .kubeorder.lock
    Sync(super::sync::SyncArgs),
    /// Show a rule's page, or list the rules
    Explain {
        /// A rule's name, such as crd-order
        rule: Option<String>,
    },
    /// Serve an editor, as a language server on standard input and output
    Lsp,
    /// Print the completion script for a shell
    Completions {
        /// The shell to complete for
        shell: clap_complete::Shell,
    },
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
    /// The least severity that fails the run [default: error]
    #[arg(long, value_name = "SEVERITY", value_parser = severity())]
    pub fail_on: Option<Severity>,
    /// Accept today's findings, so that only new ones are reported from now on
    #[arg(long, conflicts_with = "no_baseline")]
    pub write_baseline: bool,
    /// Show the sets, and all that is unchecked or passed over, and check nothing
    #[arg(long, conflicts_with_all = ["write_baseline", "format"])]
    pub list_sets: bool,
    #[command(flatten)]
    pub color: ColorArgs,
}

#[derive(Args)]
pub struct ColorArgs {
    /// When to colour the output; auto honours NO_COLOR
    #[arg(long, value_name = "WHEN", default_value_t)]
    color: ColorChoice,
}

impl ColorArgs {
    pub fn is_wanted(&self) -> bool {
        match self.color {
            ColorChoice::Always => true,
            ColorChoice::Never => false,
            ColorChoice::Auto => {
                anstream::stdout().current_choice() != anstream::ColorChoice::Never
            }
        }
    }
}

impl Cli {
    /// After a flag, a command is taken for a PATH.
    pub fn misplaced_command(&self) -> Option<&str> {
        let first = self
            .check
            .set
            .paths
            .first()
            .filter(|path| !path.exists())?
            .to_str()?;
        if Command::has_subcommand(first) {
            Some(first)
        } else {
            None
        }
    }
}

fn namespace(name: &str) -> Result<String, String> {
    if DNS_LABEL.accepts(name) {
        Ok(name.to_owned())
    } else {
        Err(format!("it {}", DNS_LABEL.problem(name)))
    }
}

pub fn severity() -> impl TypedValueParser<Value = Severity> {
    PossibleValuesParser::new(Severity::ALL.map(Severity::name)).map(|given| {
        Severity::ALL
            .into_iter()
            .find(|severity| severity.name() == given)
            .unwrap_or(Severity::Error)
    })
}

/// The value of a flag that takes `auto`.
#[derive(Clone, Copy)]
pub struct Auto<T>(Option<T>);

fn auto_or<T: Copy + Send + Sync + 'static>(
    all: &'static [T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = Auto<T>> {
    let names = std::iter::once("auto").chain(all.iter().copied().map(name));
    PossibleValuesParser::new(names)
        .map(move |given| Auto(all.iter().copied().find(|value| name(*value) == given)))
}

#[derive(Args)]
pub struct SetArgs {
    /// Files and folders that form one set, applied in this order; `-` reads standard input
    /// [default: the sets of .kubeorder.yaml, or else those found below the current folder]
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
    /// The OpenShift release, such as 4.20; sets the platform and its Kubernetes version
    #[arg(long, value_name = "VERSION")]
    pub openshift_version: Option<OpenShiftVersion>,
    /// Manifests of objects that the cluster has already, or a snapshot (repeatable)
    #[arg(long, value_name = "PATH")]
    pub existing: Vec<PathBuf>,
    /// A folder of JSON schemas, or a cluster's OpenAPI dump (repeatable)
    #[arg(long, value_name = "PATH")]
    pub schemas: Vec<PathBuf>,
    /// Where objects that name no namespace land; for Helm, the release's namespace
    #[arg(long, short, value_name = "NAME", value_parser = namespace)]
    pub namespace: Option<String>,
    /// The Helm release's name [default: the Application's, or else `release`]
    #[arg(long, value_name = "NAME")]
    pub release_name: Option<String>,
    /// A Helm values file (repeatable)
    #[arg(long, value_name = "FILE")]
    pub values: Vec<PathBuf>,
    /// Take the PATHs for changed files: use the sets that they, and git's staged deletions, belong
    /// to
    #[arg(long)]
    pub changed: bool,
    /// Also check the change from the merge base of this git revision and HEAD to the work tree
    #[arg(long, value_name = "REV", conflicts_with = "previous")]
    pub since: Option<String>,
    /// Also check the change from these files: the set's PATHs as they were (repeatable)
    #[arg(
        long,
        value_name = "PATH",
        requires = "paths",
        conflicts_with = "changed"
    )]
    pub previous: Vec<PathBuf>,
    /// Only the sets of this cluster; --list-sets shows the names (repeatable)
    #[arg(long = "cluster", value_name = "NAME")]
    pub clusters: Vec<String>,
    /// The config file [default: the nearest .kubeorder.yaml]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Also report the findings that the baseline has accepted
    #[arg(long)]
    pub no_baseline: bool,
    /// Run kustomize and Helm even if their input has not changed, and keep nothing
    #[arg(long)]
    pub no_cache: bool,
}

impl SetArgs {
    pub fn flags(&self) -> Flags {
        let layer = SettingsLayer {
            applier: self.applier.map(|Auto(applier)| applier),
            platform: self.platform.map(|Auto(platform)| platform),
            version: self.kubernetes_version,
            openshift_version: self.openshift_version,
            namespace: self.namespace.clone(),
            release_name: self.release_name.clone(),
            existing: self.existing.clone(),
            schemas: self.schemas.clone(),
            values: self.values.clone(),
            ..SettingsLayer::default()
        };
        Flags {
            paths: self.paths.clone(),
            changed: self.changed,
            is_commit: false,
            previous: self.previous.clone(),
            since: self.since.clone(),
            only_change: false,
            switched_off: Vec::new(),
            clusters: self.clusters.clone(),
            config: self.config.clone(),
            no_baseline: self.no_baseline,
            caches_renderings: !self.no_cache,
            programs: Programs::Run,
            layer,
        }
    }
}
