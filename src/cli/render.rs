//! `kubeorder render`.

use super::args::SetArgs;
use super::sets::{self, Failures};
use super::{CommandError, RunStatus, log, print};
use crate::base::wording::count;
use crate::order::applier;
use crate::order::links::Model;
use crate::output::objects;
use crate::secrets::Secrets;

pub fn run(args: &SetArgs) -> Result<RunStatus, CommandError> {
    if args.since.is_some() || !args.previous.is_empty() {
        return Err(CommandError::Other(
            "`render` prints the objects as they are now; `kubeorder diff` compares them"
                .to_owned(),
        ));
    }
    let project = sets::open(&args.flags())?;
    let mut failures = Failures::default();
    let mut sets = sets::read(&project, &mut failures)?;
    let stages = project.order.stages();
    sets.sort_by_key(|(_, set)| stages[set.position.id()]);
    let all = sets.iter().flat_map(|(_, set)| set.objects_and_owner());
    let everywhere = Secrets::hidden_in(&all.collect::<Vec<_>>());
    let (mut masked_objects, mut unseen) = (0, 0);
    for (_, set) in &sets {
        if sets::is_left_out_by_guess(set, sets.len()) {
            continue;
        }
        let plan = applier::plan(set);
        if let Some(found) = plan.reading_fault(set) {
            failures.note_lines(sets::in_lines("cannot render: ", found));
            continue;
        }
        let rendered = objects::of(&Model::new(set, &plan), &everywhere);
        print(|out| out.write_all(rendered.text.as_bytes()))?;
        masked_objects += rendered.masked_objects;
        unseen += set.unseen.len();
    }
    if unseen > 0 {
        log(&format!(
            "kubeorder: the output lacks {} from outside the repository; see --list-sets and `kubeorder sync`",
            count(unseen, "source")
        ));
    }
    if masked_objects > 0 {
        log(&format!(
            "kubeorder: *** stands for a secret value in {}, so do not apply this output",
            count(masked_objects, "object")
        ));
    }
    failures.require_none()?;
    Ok(RunStatus::Clean)
}
