//! `kubeorder plan`.

use clap::Args;

use super::args::SetArgs;
use super::{Error, Status, print};
use crate::model::Model;
use crate::outline::{self, Format, Outline};
use crate::{applier, load};

#[derive(Args)]
pub struct PlanArgs {
    #[command(flatten)]
    set: SetArgs,
    /// Show an order of deletion that leaves the cluster working
    #[arg(long)]
    delete: bool,
    /// Show the CVO's upgrade in place of its install
    #[arg(long, conflicts_with = "delete")]
    upgrade: bool,
    /// How to write the plan
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: &PlanArgs) -> Result<Status, Error> {
    let set = load::set(&args.set.settings())?;
    let plan = applier::plan(&set);
    let model = Model::new(&set, &plan);
    let outlines = [if args.delete { Outline::of_teardown(&model) } else { Outline::of_apply(&model, args.upgrade) }];
    print(|out| outline::write(&outlines, args.format, out))?;
    Ok(Status::Clean)
}
