//! Builds a kustomization that needs no edit, wrapped in one of ours that asks for origins.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Built, KustomizeBuild, Remotes, merge_keys};
use crate::base::paths;
use crate::render::helm_charts::Origins;
use crate::render::mirror::Mirror;
use crate::render::{RenderFailure, kustomization, no_scratch};
use crate::set::source_map::Rendering;
use crate::system::cleanup::Scratch;

/// The folder of the wrapping kustomization, beside the set's own in the mirror.
const WRAPPER: &str = ".kubeorder-wrapper";

impl KustomizeBuild<'_> {
    pub(super) fn wrapped(
        &self,
        resources: &[PathBuf],
        rendering: &Rendering,
    ) -> Result<Built, RenderFailure> {
        self.require_within_reach(Remotes::Kept, rendering)?;
        let mut mirror = Mirror::new(self.job, self.folder);
        let beside = self.folder.real.with_file_name(WRAPPER);
        mirror.add_tree(self.tree, self.boundary);
        let is_as_on_disk =
            !mirror.has_buffers && self.job.files.revision().is_none() && !self.job.is_survey();
        if is_as_on_disk && (mirror.has_outside_inputs || mirror.has_links) {
            return self.on_disk(resources);
        }
        let mut wrapper = self.wrapper(resources, &beside);
        merge_keys::add(self.job, self.tree, &mut mirror, &beside, &mut wrapper);
        mirror.write(
            &beside.join(kustomization::FILE_NAMES[0]),
            wrapper.to_string(),
        );
        let mut output = self.run_in(&mirror, &beside)?;
        if !output.succeeded() && is_as_on_disk {
            if self.is_retried_unwrapped() {
                output = self.run_in(&mirror, &self.folder.real)?;
            }
            if mirror.may_have_caused(&output) {
                return self.on_disk(resources);
            }
        }
        Ok(Built {
            output,
            folder: beside,
            inflated: Origins::default(),
        })
    }

    /// Whether a failed build is run again without the wrapper, so that the error is the one that
    /// `kustomize build` gives the user. A remote base is not fetched twice for that.
    fn is_retried_unwrapped(&self) -> bool {
        !self.is_collected && !self.tree.has_remote_base()
    }

    /// Builds the user's own files, where a copy cannot stand in for them. This is never cached.
    fn on_disk(&self, resources: &[PathBuf]) -> Result<Built, RenderFailure> {
        let scratch = Scratch::new().map_err(no_scratch)?;
        let folder = scratch.path().to_owned();
        std::fs::write(
            folder.join(kustomization::FILE_NAMES[0]),
            self.wrapper(resources, &folder).to_string(),
        )
        .map_err(no_scratch)?;
        let mut output = self.run(&folder)?;
        if !output.succeeded() && self.is_retried_unwrapped() {
            output = self.run(&self.folder.real)?;
        }
        Ok(Built {
            output,
            folder,
            inflated: Origins::default(),
        })
    }

    /// A kustomization for `folder` that builds the resources as they are, and asks for their
    /// origins.
    fn wrapper(&self, resources: &[PathBuf], folder: &Path) -> Value {
        let mut wrapper = json!({"buildMetadata": ["originAnnotations"]});
        let list = if self.own.root["kind"].text() == "Component" {
            "components"
        } else {
            "resources"
        };
        // kustomize takes no absolute path for a folder.
        wrapper[list] = resources
            .iter()
            .map(|path| paths::relative(path, folder).display().to_string())
            .collect();
        // Only the outermost kustomization sorts.
        if let Some(options) = self.own.root.get("sortOptions") {
            wrapper["sortOptions"] = options.to_json();
        }
        wrapper
    }
}
