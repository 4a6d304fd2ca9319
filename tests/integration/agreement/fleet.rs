//! A GitOps repository in memory, and the steps from which the parts build it.

use std::collections::BTreeMap;
use std::fmt::Write;

use fastrand::Rng;

use super::edits::parent;
use super::manifests::{application, helm_release, to_top, workload};
use crate::common::Folder;
use crate::common::gitops::kustomization;
use crate::common::objects::{chart, namespace};

const WORDS: [&str; 10] = [
    "anvil", "barge", "cedar", "delta", "ember", "flint", "grove", "heron", "ivory", "larch",
];
const TOP_FOLDERS: [&str; 5] = ["apps", "infra", "platform", "services", "teams"];
const ROOT_FOLDER: &str = "clusters/main";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Controller {
    Flux,
    ArgoCd,
}

pub struct Fleet {
    pub controller: Controller,
    pub random: Rng,
    files: BTreeMap<String, String>,
    /// Each symbolic link's path and target.
    links: Vec<(String, String)>,
    /// The folders that get a kustomization which lists all their files, once those are known.
    listed_folders: Vec<String>,
    /// The applied folders to which any part may add an owner.
    owner_folders: Vec<String>,
}

impl Fleet {
    pub fn new(controller: Controller, random: Rng) -> Self {
        let mut fleet = Self {
            controller,
            random,
            files: BTreeMap::new(),
            links: Vec::new(),
            listed_folders: Vec::new(),
            owner_folders: vec![ROOT_FOLDER.to_owned()],
        };
        // After a bootstrap, the root folder holds its own owner.
        if fleet.random.bool() {
            let owner = fleet.owner("root", ROOT_FOLDER);
            fleet.write(format!("{ROOT_FOLDER}/root.yaml"), owner);
        }
        if controller == Controller::ArgoCd {
            fleet.write(
                format!("{ROOT_FOLDER}/0-namespace.yaml"),
                namespace("argocd"),
            );
        }
        fleet.maybe_list(ROOT_FOLDER);
        fleet
    }

    /// A name such as `heron-qzkwta`, which is all but sure to be new.
    pub fn name(&mut self) -> String {
        let mut name = format!("{}-", self.random.choice(WORDS).unwrap());
        for _ in 0..6 {
            name.push(self.random.lowercase());
        }
        name
    }

    /// The path of a new folder, two or three levels deep.
    pub fn folder(&mut self) -> String {
        let top = self.random.choice(TOP_FOLDERS).unwrap();
        if self.random.bool() {
            format!(
                "{top}/{}/{}",
                self.random.choice(WORDS).unwrap(),
                self.name()
            )
        } else {
            format!("{top}/{}", self.name())
        }
    }

    /// Gives the path back.
    pub fn write(&mut self, path: String, text: String) -> String {
        assert!(
            self.files.insert(path.clone(), text).is_none(),
            "{path} is written twice"
        );
        path
    }

    pub fn link(&mut self, path: String, target: String) {
        self.links.push((path, target));
    }

    /// Has kustomize build the folder, or leaves it plain.
    pub fn maybe_list(&mut self, folder: &str) {
        if self.random.u8(..3) == 0 {
            self.listed_folders.push(folder.to_owned());
        }
    }

    /// A Flux Kustomization or an Application that points at the folder.
    pub fn owner(&self, name: &str, folder: &str) -> String {
        match self.controller {
            Controller::Flux => kustomization(name, folder, ""),
            Controller::ArgoCd => application(name, &format!("path: {folder}")),
        }
    }

    /// A folder that is applied: the root, one below it, or a new one a level further down.
    fn owner_folder(&mut self) -> String {
        if self.random.u8(..4) > 0 {
            return self.random.choice(&self.owner_folders).unwrap().clone();
        }
        let folder = self.applied_folder();
        self.maybe_list(&folder);
        self.owner_folders.push(folder.clone());
        folder
    }

    /// Writes an owner, or what an owner reads, to a new file that is applied. Gives its path.
    pub fn place(&mut self, manifest: String) -> String {
        let path = format!("{}/{}.yaml", self.owner_folder(), self.name());
        self.write(path, manifest)
    }

    /// Writes a manifest to a new file in the same set as `file`.
    pub fn place_beside(&mut self, file: &str, manifest: String) {
        let path = format!("{}/{}.yaml", parent(file), self.name());
        self.write(path, manifest);
    }

    /// Gives the folder an owner, and tells that owner's name.
    pub fn apply(&mut self, folder: &str) -> String {
        let name = self.name();
        self.place(self.owner(&name, folder));
        name
    }

    /// A new folder with an owner. The caller fills it.
    pub fn applied_folder(&mut self) -> String {
        let folder = self.folder();
        self.apply(&folder);
        folder
    }

    /// Gives a chart a HelmRelease or an Application, which sets no values.
    pub fn install(&mut self, chart: &str) {
        let name = self.name();
        match self.controller {
            Controller::Flux => self.place(helm_release(&name, chart, "", "")),
            Controller::ArgoCd => self.place(self.owner(&name, chart)),
        };
    }

    /// A new chart of one workload, whose label is the value `label`. Gives its folder.
    pub fn chart(&mut self, name: &str, default_label: &str) -> String {
        let folder = self.folder();
        self.write(format!("{folder}/Chart.yaml"), chart(name));
        self.write(
            format!("{folder}/values.yaml"),
            format!("label: {default_label}\n"),
        );
        self.write(
            format!("{folder}/templates/workload.yaml"),
            workload(name, "{{ .Values.label }}"),
        );
        folder
    }

    /// A new kustomize base of one manifest, which is in `object.yaml`. Gives its folder.
    pub fn base(&mut self, manifest: String) -> String {
        let folder = self.folder();
        self.write(format!("{folder}/object.yaml"), manifest);
        self.write(
            format!("{folder}/kustomization.yaml"),
            "resources: [object.yaml]\n".to_owned(),
        );
        folder
    }

    /// A new overlay with `more` in its kustomization. Gives its folder.
    pub fn overlay(&mut self, base: &str, more: &str) -> String {
        let folder = self.folder();
        let text = format!("resources: [{}{base}]\n{more}\n", to_top(&folder));
        self.write(format!("{folder}/kustomization.yaml"), text);
        folder
    }

    /// Applies a kustomization, itself or through up to two overlays. Gives the folder that the
    /// owner points at.
    pub fn apply_through_overlays(&mut self, base: &str) -> String {
        let mut folder = base.to_owned();
        for _ in 0..self.random.usize(..3) {
            folder = self.overlay(&folder, "");
        }
        self.apply(&folder);
        folder
    }

    /// A manifest of the root folder, for an editor to open.
    pub fn root_file(&self) -> &str {
        self.files
            .keys()
            .find(|path| path.starts_with(ROOT_FOLDER))
            .unwrap()
    }

    /// Writes the files to a new git repository, as its one commit.
    pub fn commit(&self) -> Folder {
        let repository = Folder::new(&self.files);
        for folder in &self.listed_folders {
            let mut text = "resources:\n".to_owned();
            for path in self.files.keys() {
                if let Some(name) = path.strip_prefix(&format!("{folder}/")) {
                    writeln!(text, "- {name}").unwrap();
                }
            }
            repository.write(format!("{folder}/kustomization.yaml"), text);
        }
        for (path, target) in &self.links {
            let path = repository.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::os::unix::fs::symlink(target, path).unwrap();
        }
        repository.commit_as_first();
        repository
    }
}
