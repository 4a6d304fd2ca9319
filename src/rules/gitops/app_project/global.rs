//! A project with the lists that it inherits from the global projects of `argocd-cm`.
//!
//! Follows `GetAppVirtualProject` and `GetGlobalProjects` in Argo CD's `util/argo/argo.go`.

use std::borrow::Cow;
use std::sync::Arc;

use super::{APP_PROJECT, is_shown_in_full};
use crate::kube::manifest::Object;
use crate::kube::needs::{Key, selects};
use crate::order::links::Model;
use crate::owners::argocd::GLOBAL_PROJECTS;
use crate::owners::has_unknown_part;
use crate::owners::template::from_yaml;
use crate::rules::gitops::argocd_settings::{ARGOCD_CM, manifests_named};
use crate::yaml::Node;

const INHERITED: [&str; 6] = [
    "sourceRepos",
    "destinations",
    "clusterResourceWhitelist",
    "clusterResourceBlacklist",
    "namespaceResourceWhitelist",
    "namespaceResourceBlacklist",
];
/// The copies of global projects multiply.
const MAX_FORMS: usize = 16;

/// One form that a project may have in a cluster.
#[derive(Clone)]
pub struct VirtualProject<'a> {
    pub own: &'a Object,
    /// The global projects whose lists are in `spec`.
    pub globals: Vec<&'a Object>,
    pub spec: Cow<'a, Node>,
    /// Whether a global project that is out of sight may add to its lists.
    pub may_inherit_more: bool,
}

impl<'a> VirtualProject<'a> {
    /// One for each copy of `argocd-cm`, and of each global project, that the repository has.
    /// `written` are the settings that count where no build shows an `argocd-cm`.
    pub fn forms_of(model: &Model<'a>, own: &'a Object, written: &'a [Arc<str>]) -> Vec<Self> {
        let mut alone = Self {
            own,
            globals: Vec::new(),
            spec: Cow::Borrowed(own.spec()),
            may_inherit_more: false,
        };
        let mut settings: Vec<&str> = manifests_named(model, ARGOCD_CM)
            .iter()
            .map(|copy| copy.root["data"][GLOBAL_PROJECTS].text())
            .collect();
        if settings.is_empty() {
            alone.may_inherit_more = (own.labels().entries().iter())
                .any(|label| !label.key.starts_with("app.kubernetes.io/"));
            // They may not be in force, so they can only excuse.
            settings.push("");
            settings.extend(written.iter().map(|setting| &**setting));
        }
        settings.sort_unstable();
        settings.dedup();
        let mut forms = Vec::new();
        for setting in settings {
            forms.extend(alone.clone().under(model, setting));
        }
        forms
    }

    /// `setting` is the text of `globalProjects`.
    fn under(mut self, model: &Model<'a>, setting: &'a str) -> Vec<Self> {
        let items = match from_yaml(setting) {
            Ok(items) if !has_unknown_part(setting) => items,
            _ => {
                self.may_inherit_more = true;
                return vec![self];
            }
        };
        let own = self.own;
        let mut forms = vec![self];
        for item in items.items() {
            let name = item["projectName"].text();
            if name == own.name
                || !selects(&item["labelSelector"], |key| own.labels()[key].as_str())
            {
                continue;
            }
            // A key borrows its name for as long as the model lives, which the parsed one does not.
            let written = setting.matches(name).next();
            let copies = written.map_or_else(Vec::new, |name| copies_of(model, name));
            if copies.is_empty()
                || forms.len() * copies.len() > MAX_FORMS
                || !copies.iter().all(|copy| is_shown_in_full(model, copy))
            {
                for form in &mut forms {
                    form.may_inherit_more = true;
                }
                continue;
            }
            forms = forms
                .iter()
                .flat_map(|form| copies.iter().map(|global| form.inheriting(global)))
                .collect();
        }
        forms
    }

    fn inheriting(&self, global: &'a Object) -> Self {
        let mut form = self.clone();
        form.globals.push(global);
        for field in INHERITED {
            let items = [self.spec[field].items(), global.spec()[field].items()].concat();
            form.spec.to_mut().set(field, Node::unwritten(items));
        }
        form
    }
}

/// The copies of a project that differ.
fn copies_of<'a>(model: &Model<'a>, name: &'a str) -> Vec<&'a Object> {
    let mut copies: Vec<&Object> = Vec::new();
    for copy in manifests_named(model, Key::new(APP_PROJECT, "", name)) {
        if copies.iter().all(|known| known.spec() != copy.spec()) {
            copies.push(copy);
        }
    }
    copies
}
