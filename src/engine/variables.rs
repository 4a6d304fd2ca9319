//! Leads an error about a `${variable}` to the Flux Kustomization that does not fill it in. The
//! error then stands for the warning about that variable too.

use rustc_hash::FxHashSet;

use crate::diagnostic::{self, Diagnostic, Rule};
use crate::set::Set;

pub fn blame(set: &Set, diagnostics: &mut Vec<Diagnostic>) {
    let Some(owner) = set.owner.as_deref().filter(|it| it.leaves_variables()) else {
        return;
    };
    let all = diagnostics.iter().flat_map(Diagnostic::with_peers);
    let refusals = all.filter(|it| is_refusal(it));
    let refused: FxHashSet<_> = refusals.map(|it| it.location.key()).collect();
    diagnostic::retain(diagnostics, |found| {
        if is_refusal(found) {
            *found = found
                .clone()
                .citing(owner.object.at_name(), "this has no `postBuild`")
                .help("set the variable under `postBuild.substitute` of the Kustomization");
        }
        found.rule != Rule::UnsetVariable || !refused.contains(&found.location.key())
    });
}

fn is_refusal(found: &Diagnostic) -> bool {
    matches!(
        found.rule,
        Rule::InvalidValue | Rule::Schema | Rule::CelRule
    ) && found.location.text().contains("${")
}
