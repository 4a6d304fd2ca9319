//! Many texts, which are all looked for in one pass.

use std::ops::Range;
use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

#[derive(Debug, Default)]
pub struct Searchable {
    texts: IndexSet<String, FxBuildHasher>,
    /// Built for the first search after a change.
    searcher: OnceLock<AhoCorasick>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Case {
    Exact,
    Any,
}

impl Searchable {
    pub fn extend(&mut self, texts: impl IntoIterator<Item = String>) {
        self.texts.extend(texts);
        self.searcher.take();
    }

    pub fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }

    /// Every place at which `haystack` has one of the texts. The places may overlap.
    pub fn find(&self, haystack: &str) -> impl Iterator<Item = Range<usize>> {
        // Most sets have no secret, and even an empty automaton takes time to build.
        let searcher = if self.is_empty() {
            None
        } else {
            Some(self.searcher.get_or_init(|| self.build(Case::Exact)))
        };
        searcher
            .into_iter()
            .flat_map(move |searcher| searcher.find_overlapping_iter(haystack))
            .map(|found| found.range())
    }

    pub fn remove_those_in(&mut self, haystack: &str, case: Case) {
        if self.is_empty() {
            return;
        }
        let searcher = match case {
            Case::Exact => self.searcher.get_or_init(|| self.build(case)),
            Case::Any => &self.build(case),
        };
        let found: FxHashSet<&str> = searcher
            .find_overlapping_iter(haystack)
            .map(|found| &*self.texts[found.pattern().as_usize()])
            .collect();
        if !found.is_empty() {
            self.texts = self
                .texts
                .iter()
                .filter(|text| !found.contains(text.as_str()))
                .cloned()
                .collect();
            self.searcher.take();
        }
    }

    fn build(&self, case: Case) -> AhoCorasick {
        let mut builder = AhoCorasick::builder();
        // This kind is the quickest to build, and most are asked about only a few short texts.
        builder
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .ascii_case_insensitive(case == Case::Any);
        builder
            .build(&self.texts)
            .expect("the limit on a file's size keeps the automaton within its own")
    }
}

impl FromIterator<String> for Searchable {
    fn from_iter<T: IntoIterator<Item = String>>(texts: T) -> Self {
        Self {
            texts: texts.into_iter().collect(),
            searcher: OnceLock::new(),
        }
    }
}
