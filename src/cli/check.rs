//! `kubeorder check`.

use super::args::CheckArgs;
use super::{Error, Status, print};
use crate::diagnostic::Severity;
use crate::report::Report;
use crate::schema::Catalog;
use crate::{engine, load};

pub fn run(args: &CheckArgs) -> Result<Status, Error> {
    let settings = args.set.settings();
    let set = load::set(&settings)?;
    let catalog = Catalog::load(set.target, &settings.schemas).map_err(Error::Other)?;
    let mut outcome = engine::check(&set, &catalog);
    outcome.diagnostics.retain(|diagnostic| diagnostic.rule.is_on_by_default());
    let mut report = Report::default();
    report.add(&set, outcome);
    print(|out| report.write(args.format, args.wants_color(), out))?;
    Ok(if report.count(Severity::Error) > 0 { Status::Findings } else { Status::Clean })
}
