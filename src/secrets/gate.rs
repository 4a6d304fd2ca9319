//! The one way out for findings, and for any other text that is made from a manifest.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::Deref;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::PLACEHOLDER;
use super::complaint::is_in_vocabulary;
use super::lines::is_safe_key;
use super::mask::Mask;
use super::searchable::Searchable;
use super::{Secrets, without_url_credentials, words};
use crate::base::source::{Location, Source, Span};
use crate::diagnostic::{Diagnostic, Fingerprint, ObjectName, Role};
use crate::kube::manifest::Object;

/// A finding that may be shown: neither its texts nor the files that it points at hold a Secret's
/// value.
///
/// Only [`Gate::finding`] makes one, and whatever prints a finding takes one.
#[derive(Clone, Debug)]
pub struct Masked {
    finding: Diagnostic,
    /// Taken before the finding was masked.
    fingerprint: Fingerprint,
}

impl Masked {
    /// The finding's fingerprint, as if its file were called `path`.
    pub fn fingerprint_in(&self, path: &Path) -> String {
        self.fingerprint.in_file(path)
    }
}

impl Deref for Masked {
    type Target = Diagnostic;

    fn deref(&self) -> &Diagnostic {
        &self.finding
    }
}

/// Masks each file once, so use one gate for all that is printed together.
#[derive(Default)]
pub struct Gate<'a> {
    files: FxHashMap<*const Source, Rc<MaskedFile>>,
    known: Option<&'a Secrets>,
}

/// A file, as it is and as it may be shown.
struct MaskedFile {
    /// Keeps the address that the file is looked up by from being used again.
    original: Arc<Source>,
    shown: Arc<Source>,
    documents: Vec<HiddenValues>,
    is_json_patch: bool,
    visible_words: OnceCell<FxHashSet<String>>,
}

/// The hidden keys and values of one document.
struct HiddenValues {
    span: Span,
    values: Searchable,
}

/// A place that a text is about, and so may quote from.
#[derive(Clone)]
struct QuotablePlace {
    file: Rc<MaskedFile>,
    /// The index of its document, if something is hidden there.
    document: Option<usize>,
    /// Whether the place is a key or a value that is hidden.
    is_hidden: bool,
}

impl<'a> Gate<'a> {
    /// For text about the objects of a set. A finding needs no more than the default gate, since
    /// the source map has already masked what the renderer was given.
    pub fn knowing(known: Option<&'a Secrets>) -> Self {
        Self {
            known,
            ..Self::default()
        }
    }

    pub fn finding(&mut self, mut finding: Diagnostic) -> Masked {
        let fingerprint = self.fingerprint(&finding);
        self.mask(&mut finding);
        Masked {
            finding,
            fingerprint,
        }
    }

    /// A fingerprint that may be stored. It takes only the visible words of the text at fault,
    /// since a short value could be guessed from the hash.
    pub fn fingerprint(&mut self, finding: &Diagnostic) -> Fingerprint {
        let subject = finding.subject();
        let file = self.file(&subject.source);
        let shown = file.shown_for(finding.object.is_some()).slice(subject.span);
        if shown == subject.text() {
            return Fingerprint::new(finding, shown);
        }
        Fingerprint::new(finding, &words(shown).collect::<Vec<_>>().join(" "))
    }

    /// Text about the objects at `locations`.
    pub fn text<'l>(
        &mut self,
        text: &str,
        locations: impl IntoIterator<Item = &'l Location>,
    ) -> String {
        let places: Vec<QuotablePlace> = locations
            .into_iter()
            .map(|location| self.place(location))
            .collect();
        let mut text = self
            .known
            .map_or_else(|| text.to_owned(), |known| known.scrub(text));
        scrub(&mut text, &places);
        without_url_credentials(&text).into_owned()
    }

    /// The name of the object at `location`.
    pub fn object(&mut self, mut object: ObjectName, location: &Location) -> ObjectName {
        let places = [self.place(location)];
        for part in parts(&mut object) {
            scrub(part, &places);
        }
        object
    }

    fn mask(&mut self, finding: &mut Diagnostic) {
        // An edit or an order is for `fix`, which works on the original.
        finding.edit = None;
        finding.new_manifest = None;
        finding.precedences = Vec::new();
        for related in &mut finding.related {
            if let Role::Peer(peer) = &mut related.role {
                self.mask(peer);
            }
        }
        hide_url_credentials(finding);
        let places: Vec<QuotablePlace> = finding
            .locations()
            .map(|location| self.place(location))
            .collect();
        if places
            .iter()
            .all(|place| Arc::ptr_eq(&place.file.original, &place.file.shown))
        {
            return;
        }
        scrub_finding(finding, &places);
        let is_about_object = finding.object.is_some();
        let related = finding
            .related
            .iter_mut()
            .map(|related| &mut related.location);
        for (location, QuotablePlace { file, .. }) in [&mut finding.location]
            .into_iter()
            .chain(related)
            .zip(&places)
        {
            location.source = Arc::clone(file.shown_for(is_about_object));
        }
    }

    /// Masks what a finding quotes from the places that it had in a renderer's output, before it
    /// was moved from them.
    pub fn scrub_rendered(&mut self, finding: &mut Diagnostic, rendered: &[Location]) {
        let places: Vec<QuotablePlace> = rendered
            .iter()
            .map(|location| self.place(location))
            .collect();
        scrub_finding(finding, &places);
    }

    fn place(&mut self, location: &Location) -> QuotablePlace {
        let file = self.file(&location.source);
        let after = file
            .documents
            .partition_point(|document| document.span.start <= location.span.start);
        let document = after
            .checked_sub(1)
            .filter(|&index| location.span.start <= file.documents[index].span.end);
        let shown = file.shown.slice(location.span);
        let is_hidden =
            document.is_some() && words(shown).next().is_none() && shown != location.text();
        QuotablePlace {
            file,
            document,
            is_hidden,
        }
    }

    fn file(&mut self, source: &Arc<Source>) -> Rc<MaskedFile> {
        Rc::clone(
            self.files
                .entry(Arc::as_ptr(source))
                .or_insert_with(|| Rc::new(MaskedFile::new(source))),
        )
    }
}

/// "Secret shop/db", for a text that names one object.
pub fn title(object: &Object) -> String {
    // A value that has run into a name makes it invalid, so most objects need no mask.
    if [&*object.kind, &object.namespace, &object.name]
        .iter()
        .all(|name| is_safe_key(name, true))
    {
        return object.to_string();
    }
    Gate::default().text(&object.to_string(), [&object.at_name()])
}

impl MaskedFile {
    fn new(source: &Arc<Source>) -> Self {
        let mut file = Self {
            original: Arc::clone(source),
            shown: Arc::clone(source),
            documents: Vec::new(),
            is_json_patch: false,
            visible_words: OnceCell::new(),
        };
        if let Some(Mask {
            text,
            documents,
            is_json_patch,
        }) = Mask::of(&source.text)
        {
            file.shown = Arc::new(source.with_text(text));
            file.is_json_patch = is_json_patch;
            let documents = documents.into_iter();
            file.documents = documents
                .map(|document| HiddenValues {
                    span: document.span,
                    values: document.values.into_iter().collect(),
                })
                .collect();
        }
        file
    }

    /// The text that a finding may show. The source map points into a JSON patch only for an object
    /// that is no Secret.
    fn shown_for(&self, is_about_object: bool) -> &Arc<Source> {
        if self.is_json_patch && is_about_object {
            &self.original
        } else {
            &self.shown
        }
    }

    fn shows(&self, word: &str) -> bool {
        let visible = self.visible_words.get_or_init(|| {
            words(&self.shown.text)
                .chain(words(self.shown.file_name()))
                .map(str::to_owned)
                .collect()
        });
        visible.contains(word)
    }
}

fn parts(object: &mut ObjectName) -> impl Iterator<Item = &mut String> {
    [&mut object.api_version, &mut object.kind, &mut object.name]
        .into_iter()
        .chain(&mut object.namespace)
}

/// A URL may have come from any file, or from a program, and not only from those that the finding
/// points at.
fn hide_url_credentials(finding: &mut Diagnostic) {
    for text in finding.texts_mut() {
        if let Cow::Owned(masked) = without_url_credentials(text) {
            *text = masked;
        }
    }
}

/// `places` has the finding's own place, then one for each related place.
fn scrub_finding(finding: &mut Diagnostic, places: &[QuotablePlace]) {
    if places[0].is_hidden && finding.object.is_some() {
        let own = [&mut finding.message]
            .into_iter()
            .chain(&mut finding.label)
            .chain(&mut finding.help);
        for text in own {
            *text = without_unknown_quotes(text, &places[0].file);
        }
    }
    let own = [&mut finding.message]
        .into_iter()
        .chain(&mut finding.label)
        .chain(&mut finding.help);
    for text in own
        .chain(&mut finding.field)
        .chain(finding.object.iter_mut().flat_map(parts))
    {
        scrub(text, places);
    }
    for (related, place) in finding.related.iter_mut().zip(&places[1..]) {
        scrub(&mut related.message, &[places[0].clone(), place.clone()]);
    }
}

/// A finding about a hidden value may quote a text that is made from it, such as a corrected
/// spelling. No search for the value finds that, so a text in backticks stays only if all of its
/// words are known.
fn without_unknown_quotes(text: &str, file: &MaskedFile) -> String {
    let mut parts: Vec<&str> = text.split('`').collect();
    for quote in parts.iter_mut().skip(1).step_by(2) {
        if !words(quote).all(|word| file.shows(word) || is_in_vocabulary(word)) {
            *quote = PLACEHOLDER;
        }
    }
    parts.join("`")
}

/// Replaces what `text` quotes of the hidden keys and values at `places`.
fn scrub(text: &mut String, places: &[QuotablePlace]) {
    let documents = places
        .iter()
        .filter_map(|place| Some(&place.file.documents[place.document?]));
    let mut found: Vec<_> = documents
        .flat_map(|document| document.values.find(text))
        .collect();
    found.sort_unstable_by_key(|found| (found.start, found.end));
    found.dedup();
    found.retain(|found| {
        !is_coincidence(text, found.clone()) && !is_public(&text[found.clone()], places)
    });
    if found.is_empty() {
        return;
    }
    let mut scrubbed = String::new();
    let mut end = None;
    for found in found {
        if end.is_none_or(|end| end < found.start) {
            scrubbed.extend([&text[end.unwrap_or(0)..found.start], PLACEHOLDER]);
        }
        end = end.max(Some(found.end));
    }
    *text = scrubbed + &text[end.unwrap_or(0)..];
}

/// Whether the files at `places` show every word of the value anyway. A user name in a Secret is
/// often the name of its namespace. Masking that would hide nothing, and tell the value.
fn is_public(value: &str, places: &[QuotablePlace]) -> bool {
    words(value).next().is_some()
        && words(value).all(|word| places.iter().any(|place| place.file.shows(word)))
}

/// Whether a value that is a plain word or number is here as part of another, or as a word of the
/// sentence itself. A message puts what it quotes in backticks, brackets or a path.
fn is_coincidence(text: &str, found: std::ops::Range<usize>) -> bool {
    let (before, value, after) = (
        &text[..found.start],
        &text[found.clone()],
        &text[found.end..],
    );
    let is_word =
        value.starts_with(char::is_alphabetic) && value.chars().skip(1).all(char::is_lowercase);
    let is_part =
        before.ends_with(char::is_alphanumeric) || after.starts_with(char::is_alphanumeric);
    let is_number = value.bytes().all(|byte| byte.is_ascii_digit());
    is_word && (is_part || before.ends_with(' ') || before.is_empty() && after.starts_with(' '))
        || is_number && is_part
}
