//! A copy of a set in memory, which remembers how it differs from the original.

use std::cmp::{Ordering, Reverse};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::prefixes::NameFault;
use super::surroundings::refuse_if;
use super::{Action, Change, Obstacle, Surroundings};
use crate::base::source::{Source, file_name};
use crate::kube::manifest::{File, Object};
use crate::set::{Input, Set};
use crate::system;

/// Identifies an object across drafts, even when it moves to another place or file.
pub type ObjectId = usize;

#[derive(Clone)]
pub struct SetDraft<'a> {
    original: &'a Set,
    surroundings: &'a dyn Surroundings,
    /// A file keeps its index, and new ones come last.
    pub files: Vec<DraftFile>,
    /// The new name of each renamed folder, and the reason, by its original path.
    folders: BTreeMap<PathBuf, (String, String)>,
    /// Every path that is in use or ever was, so that no rename has to wait for another.
    taken: FxHashSet<PathBuf>,
    /// The files and folders that were renamed for a fault of their prefix, by their original
    /// paths.
    pub name_faults: BTreeMap<PathBuf, NameFault>,
    next_id: ObjectId,
}

#[derive(Clone)]
pub struct DraftFile {
    /// The file's path in this draft, but with the original names of its folders. `SetDraft::path`
    /// has the new ones.
    pub home: PathBuf,
    pub input: Input,
    /// One for each of its objects.
    pub ids: Vec<ObjectId>,
    origin: DraftFileOrigin,
    edit_reasons: Vec<String>,
    name_reason: Option<String>,
}

#[derive(Clone)]
enum DraftFileOrigin {
    Read(Arc<Source>),
    /// It holds objects that were in the file at `from`.
    SplitOff {
        from: PathBuf,
    },
    /// Its content is new, and belongs with the file at `neighbour`.
    Generated {
        neighbour: PathBuf,
    },
}

impl DraftFile {
    pub fn source(&self) -> &Arc<Source> {
        &self.input.file.source
    }

    /// The file or folder, `level` steps below the PATH, that leads to this file.
    pub fn entry(&self, level: usize) -> &Path {
        self.home
            .ancestors()
            .nth(self.input.depth.saturating_sub(level))
            .unwrap_or(&self.home)
    }

    /// The file's present text and encoding, under another path.
    fn source_at(&self, path: &Path) -> Arc<Source> {
        let mut source = Source::new(path, self.source().text.clone());
        source.encoding = self.source().encoding;
        Arc::new(source)
    }

    /// The path that the file was read from. For a new file, that of the file that it was made
    /// from.
    pub fn original_path(&self) -> &Path {
        match &self.origin {
            DraftFileOrigin::Read(source) => &source.path,
            DraftFileOrigin::SplitOff { from: path }
            | DraftFileOrigin::Generated { neighbour: path } => path,
        }
    }
}

impl<'a> SetDraft<'a> {
    pub fn new(original: &'a Set, surroundings: &'a dyn Surroundings) -> Self {
        let taken = original
            .inputs
            .iter()
            .flat_map(|input| input.path().ancestors())
            .map(Path::to_owned)
            .collect();
        let mut draft = Self {
            original,
            surroundings,
            files: Vec::new(),
            folders: BTreeMap::new(),
            taken,
            name_faults: BTreeMap::new(),
            next_id: 0,
        };
        for input in original.inputs.iter() {
            let file = DraftFile {
                home: input.path().to_owned(),
                input: input.clone(),
                ids: draft.new_ids(&input.file),
                origin: DraftFileOrigin::Read(Arc::clone(&input.file.source)),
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
        self.folders
            .get(home)
            .map_or_else(|| file_name(home), |(name, _)| name)
    }

    fn path(&self, home: &Path) -> PathBuf {
        if self.folders.is_empty() {
            return home.to_owned();
        }
        let mut original = PathBuf::new();
        let mut present = PathBuf::new();
        for part in home.components() {
            original.push(part);
            present.push(
                self.folders
                    .get(&original)
                    .map_or(part.as_os_str(), |(name, _)| name.as_ref()),
            );
        }
        present
    }

    /// The name that the user has been told `entry` would get.
    pub fn advised_name(&self, entry: &Path) -> Option<&str> {
        self.surroundings.advised_name(entry)
    }

    pub fn is_free(&self, home: &Path) -> bool {
        const MAX_NAME_LEN: usize = 255;
        file_name(home).len() <= MAX_NAME_LEN
            && !self.taken.contains(home)
            && !self.surroundings.has(home)
    }

    pub fn may_edit(&self, index: usize) -> Result<(), String> {
        let file = &self.files[index];
        let DraftFileOrigin::Read(source) = &file.origin else {
            return Ok(());
        };
        let is_stdin = file.input.depth == 0
            && self.original.paths[file.input.argument] == Path::new(system::STDIN);
        let is_signed = file
            .input
            .file
            .objects
            .iter()
            .any(Object::is_signed_by_sops);
        refuse_if(
            self.original.is_rendered() || source.is_rendered,
            Obstacle::Rendered,
        )
        .and(refuse_if(is_stdin, Obstacle::StandardInput))
        .and(refuse_if(
            source.undecodable_at.is_some(),
            Obstacle::Undecodable,
        ))
        .and(refuse_if(is_signed, Obstacle::SignedBySops))
        .and_then(|()| self.surroundings.may_edit(&source.path))
        .map_err(|obstacle| obstacle.about(&source.path))
    }

    /// Whether objects may leave the file for a new one.
    pub fn may_split(&self, index: usize) -> Result<(), String> {
        let file = &self.files[index];
        let DraftFileOrigin::Read(source) = &file.origin else {
            return Ok(());
        };
        self.may_edit(index)?;
        refuse_if(file.input.depth == 0, Obstacle::GivenAsPath)
            .and_then(|()| self.surroundings.may_split(&source.path))
            .map_err(|obstacle| obstacle.about(&source.path))
    }

    /// Whether `entry`, which is the file at `index` or a folder above it, may get some new name in
    /// `folder`.
    pub fn may_rename(&self, index: usize, entry: &Path, folder: &Path) -> Result<(), String> {
        let file = &self.files[index];
        let from = match &file.origin {
            _ if entry != file.home => entry,
            DraftFileOrigin::Read(source) => &source.path,
            DraftFileOrigin::SplitOff { .. } | DraftFileOrigin::Generated { .. } => return Ok(()),
        };
        refuse_if(file.input.depth == 0, Obstacle::GivenAsPath)
            .and(refuse_if(
                from.file_name().is_none_or(|name| name.to_str().is_none()),
                Obstacle::NameNotUnicode,
            ))
            .and_then(|()| self.surroundings.may_rename(from, folder))
            .map_err(|obstacle| obstacle.about(from))
    }

    /// Whether the content of `entry`, which is the file at `index` or a folder above it, may be
    /// stored at `new`.
    pub fn check_rename_is_neutral(
        &self,
        index: usize,
        entry: &Path,
        new: &Path,
    ) -> Result<(), String> {
        let file = &self.files[index];
        let old = if entry == file.home {
            file.original_path()
        } else {
            entry
        };
        match &file.origin {
            DraftFileOrigin::Generated { neighbour } if entry == file.home => {
                (self.surroundings.may_create(neighbour, new))
                    .map_err(|obstacle| obstacle.about(Path::new("a new file")))
            }
            _ => self
                .surroundings
                .check_treated_alike(old, new)
                .map_err(|obstacle| obstacle.about(old)),
        }
    }

    /// Each rename was checked alone against git, SOPS and the config. This checks the paths that
    /// combine several, such as a renamed file in a renamed folder.
    pub fn check_combined_renames_are_neutral(&self) -> Result<(), String> {
        for (index, file) in self.files.iter().enumerate() {
            let path = self.path(&file.home);
            if file.home != file.original_path() && path != file.home {
                self.check_rename_is_neutral(index, &file.home, &path)?;
            }
        }
        for folder in self.folders.keys() {
            if folder
                .ancestors()
                .skip(1)
                .any(|above| self.folders.contains_key(above))
            {
                let path = self.path(folder);
                self.surroundings
                    .check_treated_alike(folder, &path)
                    .map_err(|obstacle| obstacle.about(folder))?;
            }
        }
        Ok(())
    }

    fn parse(&self, like: &Source, path: PathBuf, text: String) -> Arc<File> {
        let mut source = Source::new(path, text);
        source.encoding = like.encoding;
        source.undecodable_at = like.undecodable_at;
        let file = system::parse(source, Some(self.original.applier));
        self.original.placeholders.reread(Arc::new(file))
    }

    /// Replaces a file's text. Without `ids`, its objects keep their ids, unless their number
    /// changes.
    pub fn edit(
        &mut self,
        index: usize,
        text: String,
        ids: Option<Vec<ObjectId>>,
        reasons: Vec<String>,
    ) {
        let old = &self.files[index];
        let parsed = self.parse(old.source(), old.source().path.clone(), text);
        let ids = match ids {
            Some(ids) => ids,
            None if old.ids.len() == parsed.objects.len() => old.ids.clone(),
            None => self.new_ids(&parsed),
        };
        let file = &mut self.files[index];
        file.input.file = parsed;
        file.ids = ids;
        file.edit_reasons.extend(reasons);
    }

    /// Adds an empty file for objects that leave the file at index `from`, and returns its own
    /// index.
    pub fn split_off(&mut self, from: usize, home: PathBuf, reason: String) -> usize {
        let origin = DraftFileOrigin::SplitOff {
            from: self.files[from].original_path().to_owned(),
        };
        self.add(from, origin, home, String::new(), reason)
    }

    /// Adds a file with new content beside the file at index `neighbour`.
    pub fn generate(
        &mut self,
        neighbour: usize,
        home: &Path,
        text: String,
        reason: String,
    ) -> Result<(), String> {
        let origin = DraftFileOrigin::Generated {
            neighbour: self.files[neighbour].original_path().to_owned(),
        };
        let index = self.add(neighbour, origin, home.to_owned(), text, reason);
        self.check_rename_is_neutral(index, home, home)
    }

    /// The new file gets the encoding of the file at index `like`.
    fn add(
        &mut self,
        like: usize,
        origin: DraftFileOrigin,
        home: PathBuf,
        text: String,
        reason: String,
    ) -> usize {
        let model = self.files[like].clone();
        let file = self.parse(model.source(), self.path(&home), text);
        self.taken.insert(home.clone());
        let new = DraftFile {
            ids: self.new_ids(&file),
            input: Input {
                file,
                depth: depth_at(&model, &home),
                ..model.input
            },
            origin,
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
            file.home = home;
            file.name_reason = Some(reason);
        } else {
            self.folders
                .insert(entry.to_owned(), (file_name(&home).to_owned(), reason));
        }
    }

    /// As [`Self::rename`], for a name that does not sort as it reads.
    pub fn respell(&mut self, index: usize, entry: &Path, home: PathBuf, fault: NameFault) {
        let original = match &self.files[index] {
            file if file.home != entry => Some(entry),
            DraftFile {
                origin: DraftFileOrigin::Read(source),
                ..
            } => Some(source.path.as_path()),
            _ => None,
        };
        if let Some(original) = original {
            self.name_faults.entry(original.to_owned()).or_insert(fault);
        }
        self.rename(index, entry, home, fault.reason().to_owned());
    }

    /// The set as it would be read from disk, and for each of its inputs the index of the file.
    pub fn assemble(&mut self) -> (Set, Vec<usize>) {
        for index in 0..self.files.len() {
            let file = &self.files[index];
            let source = file.source();
            let path = self.path(&file.home);
            if source.path == path {
                continue;
            }
            let moved = if source.text.is_empty() && file.input.file.has_manifest() {
                Arc::new(File::unreadable(
                    path,
                    "it could not be read before it was moved",
                ))
            } else {
                self.parse(source, path, source.text.clone())
            };
            self.files[index].input.file = moved;
        }
        let mut indices: Vec<usize> = (0..self.files.len()).collect();
        // A program's output comes in its own order, and is never changed.
        if !self.original.is_rendered() {
            indices.sort_by_key(|&index| {
                (
                    self.files[index].input.argument,
                    self.files[index].input.path(),
                )
            });
        }
        let inputs = indices
            .iter()
            .map(|&index| self.files[index].input.clone())
            .collect();
        (
            Set {
                inputs,
                ..self.original.clone()
            },
            indices,
        )
    }

    /// New files come first, so that a document is in its new file before it leaves the old one.
    pub fn changes(&self) -> Vec<Change> {
        let mut creations = Vec::new();
        let mut edits = Vec::new();
        let mut renames = Vec::new();
        for file in &self.files {
            match &file.origin {
                DraftFileOrigin::SplitOff { from: like }
                | DraftFileOrigin::Generated { neighbour: like } => {
                    let action = Action::Create {
                        new: file.source_at(&file.home),
                        like: like.clone(),
                    };
                    creations.push(Change {
                        action,
                        reasons: file.edit_reasons.clone(),
                    });
                }
                DraftFileOrigin::Read(old) => {
                    if old.text != file.source().text {
                        let action = Action::Edit {
                            old: Arc::clone(old),
                            new: file.source_at(&old.path),
                        };
                        edits.push(Change {
                            action,
                            reasons: file.edit_reasons.clone(),
                        });
                    }
                    if old.path != file.home {
                        renames.push(PathRename {
                            from: old.path.clone(),
                            to: file.home.clone(),
                            reason: file.name_reason.clone(),
                            is_folder: false,
                        });
                    }
                }
            }
        }
        let in_use: FxHashSet<&Path> = self
            .files
            .iter()
            .flat_map(|file| file.home.ancestors())
            .collect();
        for (from, (name, reason)) in &self.folders {
            if in_use.contains(from.as_path()) {
                renames.push(PathRename {
                    from: from.clone(),
                    to: from.with_file_name(name),
                    reason: Some(reason.clone()),
                    is_folder: true,
                });
            }
        }
        renames.sort_by(PathRename::order_on_disk);
        creations
            .into_iter()
            .chain(edits)
            .chain(renames.into_iter().map(PathRename::into_change))
            .collect()
    }
}

struct PathRename {
    from: PathBuf,
    to: PathBuf,
    reason: Option<String>,
    is_folder: bool,
}

impl PathRename {
    /// What is in a folder is renamed before the folder. At one depth, names that move up go first,
    /// lowest first, and then those that move down, highest first. So two files that end in their
    /// old order never swap midway.
    fn order_on_disk(&self, other: &Self) -> Ordering {
        match self.rank().cmp(&other.rank()) {
            Ordering::Equal if self.moves_down() => other.to.cmp(&self.to),
            Ordering::Equal => self.to.cmp(&other.to),
            order => order,
        }
    }

    fn rank(&self) -> (Reverse<usize>, bool) {
        (Reverse(self.from.components().count()), self.moves_down())
    }

    fn moves_down(&self) -> bool {
        self.to > self.from
    }

    fn into_change(self) -> Change {
        let Self {
            from,
            to,
            reason,
            is_folder,
        } = self;
        Change {
            action: Action::Rename {
                from,
                to,
                is_folder,
            },
            reasons: Vec::from_iter(reason),
        }
    }
}

fn depth_at(file: &DraftFile, home: &Path) -> usize {
    file.input.depth + home.components().count() - file.home.components().count()
}
