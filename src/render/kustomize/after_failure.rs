//! What can still be checked once a build has failed, so that one failure does not hide the rest.

use super::failure::failure;
use super::{Built, KustomizeBuild, Remotes};
use crate::diagnostic::Severity;
use crate::owners::argocd::SourceType;
use crate::render::kustomization::{FaultNature, ListingFault, UNFETCHABLE, listing_faults};
use crate::render::{CHART, RenderFailure, remotes};
use crate::set::source_map::Rendering;

/// What kustomize says of the faults that no remote object would fix.
const LOCAL_FAULTS: [&str; 4] = [
    "already registered id",
    "invalid Kustomization",
    "missing metadata.name",
    "missing kind",
];

impl KustomizeBuild<'_> {
    pub(super) fn listing_faults(&self, rendering: &Rendering) -> Vec<ListingFault> {
        listing_faults(
            self.tree,
            &rendering.recipe,
            self.job,
            self.folder,
            self.boundary,
        )
    }

    /// Reports the faults that the failure is not about, which are `other_faults` if kustomize has
    /// run. If all that stands in the way is a remote base, builds the rest without it.
    pub(super) fn go_on_after(
        &self,
        failure: RenderFailure,
        other_faults: Option<Vec<ListingFault>>,
        rendering: &mut Rendering,
    ) -> Result<Built, RenderFailure> {
        let is_for_plugin = self.is_for_plugin();
        // Under a plugin, kustomize's own finding is not shown.
        let faults = match other_faults {
            Some(faults) if !is_for_plugin => faults,
            _ => self.listing_faults(rendering),
        };
        let is_sound = faults.is_empty();
        self.report(faults, rendering);
        if is_sound
            && !is_for_plugin
            && matches!(&failure, RenderFailure::Unrendered { cause, .. } if cause == UNFETCHABLE)
            && let Some(built) = self.without_remotes(rendering)
        {
            rendering.lacks_remotes = true;
            rendering.lacks_component = remotes::lacks_component(self.tree);
            self.job.report(self.folder, failure, rendering)?;
            return Ok(built);
        }
        Err(failure)
    }

    pub(super) fn report(&self, faults: Vec<ListingFault>, rendering: &mut Rendering) {
        let is_for_plugin = self.is_for_plugin();
        // A plugin may write any file before it builds, and fill in any text. Beside a chart, it is
        // sure to write what Helm renders.
        if is_for_plugin && self.job.files.is_file(&self.folder.real.join(CHART)) {
            return;
        }
        for mut fault in faults {
            if is_for_plugin {
                if fault.nature == FaultNature::Unreadable {
                    continue;
                }
                fault.finding.severity = Severity::Warning;
                fault.finding.message += ", unless the plugin makes it";
            }
            rendering.problems.push(fault.finding);
        }
    }

    fn is_for_plugin(&self) -> bool {
        self.application
            .is_some_and(|it| matches!(it.source_type(), Ok(Some(SourceType::Plugin))))
    }

    /// None if the local objects cannot be had without the remote ones.
    fn without_remotes(&self, rendering: &mut Rendering) -> Option<Built> {
        if !remotes::can_be_left_out(self.tree) {
            return None;
        }
        // The failed build has reported its problems, and this one inflates the charts again.
        let edited = self.edited(&mut Vec::new()).ok()?;
        rendering.unrendered_charts.clear();
        rendering.unrendered_values.clear();
        let built = self.in_mirror(edited, Remotes::LeftOut, rendering).ok()?;
        if built.output.succeeded() {
            return Some(built);
        }
        let complaint = built.output.complaint();
        if LOCAL_FAULTS
            .iter()
            .any(|sign| complaint.unmasked().contains(sign))
        {
            let (top, none) = (&self.own.source, &mut Vec::new());
            let finding = failure(self.folder, &built.output, top, self.tree, rendering, none);
            rendering.problems.extend(finding.ok());
        }
        None
    }
}
