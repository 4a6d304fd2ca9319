//! A copy of a set in memory, which remembers how it differs from the original.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{Action, Change, Surroundings};
use crate::base::source::{Source, file_name};
use crate::kube::manifest::File;
use crate::repository::load;
use crate::set::{Input, Set};

/// Names an object in every draft, wherever it has gone.
pub type ObjectId = usize;

#[derive(Clone)]
pub struct Draft<'a> {
    original: &'a Set,
    surroundings: &'a dyn Surroundings,
    /// A file keeps its index, and new ones come last.
    pub files: Vec<DraftFile>,
    /// The new name of each renamed folder, and the reason, by its original path.
    folders: BTreeMap<PathBuf, (String, String)>,
    /// Every path that is in use or ever was, so that no rename has to wait for another.
    taken: FxHashSet<PathBuf>,
    next_id: ObjectId,
}

#[derive(Clone)]
pub struct DraftFile {
    /// Its path, with every folder under its original name.
    pub home: PathBuf,
    pub input: Input,
    /// One for each of its objects.
    pub ids: Vec<ObjectId>,
    origin: Origin,
    edit_reasons: Vec<String>,
    name_reason: Option<String>,
}

#[derive(Clone)]
enum Origin {
    Read(Arc<Source>),
    New { like: PathBuf },
}

impl DraftFile {
    pub fn source(&self) -> &Arc<Source> {
        &self.input.file.source
    }

    /// The file or folder, `level` steps below the PATH, that leads to this file.
    pub fn entry(&self, level: usize) -> &Path {
        self.home.ancestors().nth(self.input.depth.saturating_sub(level)).unwrap_or(&self.home)
    }

    pub fn original_path(&self) -> &Path {
        match &self.origin {
            Origin::Read(source) => &source.path,
            Origin::New { like } => like,
        }
    }
}

impl<'a> Draft<'a> {
    pub fn new(original: &'a Set, surroundings: &'a dyn Surroundings) -> Self {
        let taken = original.inputs.iter().flat_map(|input| input.path().ancestors()).map(Path::to_owned).collect();
        let mut draft = Self { original, surroundings, files: Vec::new(), folders: BTreeMap::new(), taken, next_id: 0 };
        for input in &original.inputs {
            let file = DraftFile {
                home: input.path().to_owned(),
                input: input.clone(),
                ids: draft.new_ids(&input.file),
                origin: Origin::Read(Arc::clone(&input.file.source)),
                edit_reasons: Vec::new(),
                name_reason: None,
            };
            draft.files.push(file);
        }
        draft
    }

    fn new_ids(&mut self, file: &File) -> Vec<ObjectId> {
        self.next_id += file.objects.len();
        (self.next_id - file.objects.len()..self.next_id).collect()
    }

    /// The present name of the file or folder at `home`.
    pub fn name<'s>(&'s self, home: &'s Path) -> &'s str {
        self.folders.get(home).map_or_else(|| file_name(home), |(name, _)| name)
    }

    fn path(&self, home: &Path) -> PathBuf {
        if self.folders.is_empty() {
            return home.to_owned();
        }
        let (mut original, mut present) = (PathBuf::new(), PathBuf::new());
        for part in home.components() {
            original.push(part);
            present.push(self.folders.get(&original).map_or(part.as_os_str(), |(name, _)| name.as_ref()));
        }
        present
    }

    pub fn is_free(&self, home: &Path) -> bool {
        const LONGEST_NAME: usize = 255;
        file_name(home).len() <= LONGEST_NAME && !self.taken.contains(home) && !self.surroundings.has(home)
    }

    pub fn may_edit(&self, index: usize) -> Result<(), String> {
        let file = &self.files[index];
        let Origin::Read(source) = &file.origin else { return Ok(()) };
        let obstacle = if self.original.is_rendered() || source.is_rendered {
            Some("is checked as a program renders it")
        } else if file.input.depth == 0 && self.original.paths[file.input.argument] == Path::new(load::STDIN) {
            Some("is not a file")
        } else if source.undecodable_at.is_some() {
            Some("has bytes that would not be written back as they are")
        } else if file.input.file.objects.iter().any(|object| object.is_signed_by_sops()) {
            Some("is signed by SOPS")
        } else {
            self.surroundings.against_edit(source)
        };
        refuse(&source.path, obstacle)
    }

    /// Whether the file or folder that leads to a file at this level may go into `folder` under a new name.
    pub fn may_rename(&self, index: usize, entry: &Path, folder: &Path) -> Result<(), String> {
        let file = &self.files[index];
        let from = match &file.origin {
            _ if entry != file.home => entry,
            Origin::Read(source) => &source.path,
            Origin::New { .. } => return Ok(()),
        };
        let obstacle = if file.input.depth == 0 {
            Some("is a PATH of its own: give its folder instead")
        } else if from.file_name().is_none_or(|name| name.to_str().is_none()) {
            Some("has a name that is not Unicode")
        } else {
            self.surroundings.against_rename(from, &folder.join(file_name(from)))
        };
        refuse(from, obstacle)
    }

    fn parse(&self, like: &Source, path: PathBuf, text: String) -> Arc<File> {
        let mut source = Source::new(path, text);
        (source.encoding, source.undecodable_at) = (like.encoding, like.undecodable_at);
        Arc::new(load::parse(source, Some(self.original.applier)))
    }

    /// Without `ids`, the objects are taken to be the same ones if they are as many.
    pub fn edit(&mut self, index: usize, text: String, ids: Option<Vec<ObjectId>>, reasons: Vec<String>) {
        let old = &self.files[index];
        let parsed = self.parse(old.source(), old.source().path.clone(), text);
        let ids = ids.or_else(|| (old.ids.len() == parsed.objects.len()).then(|| old.ids.clone()));
        let ids = ids.unwrap_or_else(|| self.new_ids(&parsed));
        let file = &mut self.files[index];
        (file.input.file, file.ids) = (parsed, ids);
        file.edit_reasons.extend(reasons);
    }

    /// Adds a file that is stored like the one at index `like`, and returns its own index.
    pub fn create(
        &mut self,
        like: usize,
        home: PathBuf,
        text: String,
        ids: Option<Vec<ObjectId>>,
        reason: String,
    ) -> usize {
        let model = self.files[like].clone();
        let file = self.parse(model.source(), self.path(&home), text);
        self.taken.insert(home.clone());
        let new = DraftFile {
            ids: ids.unwrap_or_else(|| self.new_ids(&file)),
            input: Input { file, depth: depth_at(&model, &home), ..model.input },
            origin: Origin::New { like: model.original_path().to_owned() },
            home,
            edit_reasons: vec![reason],
            name_reason: None,
        };
        self.files.push(new);
        self.files.len() - 1
    }

    /// Renames the file, or the folder that leads to it.
    pub fn rename(&mut self, index: usize, entry: &Path, home: PathBuf, reason: String) {
        self.taken.insert(home.clone());
        let file = &mut self.files[index];
        if entry == file.home {
            file.input.depth = depth_at(file, &home);
            (file.home, file.name_reason) = (home, Some(reason));
        } else {
            self.folders.insert(entry.to_owned(), (file_name(&home).to_owned(), reason));
        }
    }

    /// The set as it would be read from disk, and for each of its inputs the index of the file.
    pub fn assemble(&mut self) -> (Set, Vec<usize>) {
        for index in 0..self.files.len() {
            let (source, path) = (self.files[index].source(), self.path(&self.files[index].home));
            if source.path != path {
                self.files[index].input.file =
                    match source.text.is_empty() && self.files[index].input.file.has_manifest() {
                        true => Arc::new(File::unreadable(path, "it could not be read before it was moved")),
                        false => self.parse(source, path, source.text.clone()),
                    };
            }
        }
        let mut indices: Vec<usize> = (0..self.files.len()).collect();
        // A program's output comes in its own order, and is never changed.
        if !self.original.is_rendered() {
            indices.sort_by_key(|&index| (self.files[index].input.argument, self.files[index].input.path()));
        }
        let inputs = indices.iter().map(|&index| self.files[index].input.clone()).collect();
        (Set { inputs, ..self.original.clone() }, indices)
    }

    /// New files come first, so that a document is in its new file before it leaves the old one.
    pub fn changes(&self) -> Vec<Change> {
        let (mut creations, mut edits, mut renames) = (Vec::new(), Vec::new(), Vec::new());
        for file in &self.files {
            let text_at = |path: &Path| {
                let mut source = Source::new(path, file.source().text.clone());
                source.encoding = file.source().encoding;
                Arc::new(source)
            };
            let change = |action| Change { action, reasons: file.edit_reasons.clone() };
            match &file.origin {
                Origin::New { like } => {
                    creations.push(change(Action::Create { new: text_at(&file.home), like: like.clone() }));
                }
                Origin::Read(old) => {
                    if old.text != file.source().text {
                        edits.push(change(Action::Edit { old: Arc::clone(old), new: text_at(&old.path) }));
                    }
                    if old.path != file.home {
                        renames.push((old.path.clone(), file.home.clone(), file.name_reason.clone(), false));
                    }
                }
            }
        }
        let renamed_folder = |(from, (name, reason)): (&PathBuf, &(String, String))| {
            (from.clone(), from.with_file_name(name), Some(reason.clone()), true)
        };
        let inhabited: FxHashSet<&Path> = self.files.iter().flat_map(|file| file.home.ancestors()).collect();
        renames.extend(self.folders.iter().filter(|(from, _)| inhabited.contains(from.as_path())).map(renamed_folder));
        // What is in a folder goes before the folder. Beyond that, no two names that keep their order ever cross.
        renames.sort_by(|(a_from, a_to, ..), (b_from, b_to, ..)| {
            let rank = |from: &PathBuf, to: &PathBuf| (std::cmp::Reverse(from.components().count()), to > from);
            let within = if a_to > a_from { b_to.cmp(a_to) } else { a_to.cmp(b_to) };
            rank(a_from, a_to).cmp(&rank(b_from, b_to)).then(within)
        });
        let renames = renames.into_iter().map(|(from, to, reason, is_folder)| Change {
            action: Action::Rename { from, to, is_folder },
            reasons: reason.into_iter().collect(),
        });
        creations.into_iter().chain(edits).chain(renames).collect()
    }
}

fn depth_at(file: &DraftFile, home: &Path) -> usize {
    file.input.depth + home.components().count() - file.home.components().count()
}

pub fn refuse(path: &Path, obstacle: Option<&str>) -> Result<(), String> {
    obstacle.map_or(Ok(()), |obstacle| Err(format!("{} {obstacle}", path.display())))
}
