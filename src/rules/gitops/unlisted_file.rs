//! `unlisted-file`: a manifest or a folder lies among what a kustomization lists, and nothing names it.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::source::{Span, indent};
use crate::diagnostic::{self, Diagnostic, Edit, Role, Rule, Severity};
use crate::kube::manifest::Object;
use crate::kube::needs::{Key, Requirement};
use crate::order::links::{Model, Resolution};
use crate::set::unlisted::Unlisted;
use crate::yaml::{self, Node};

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let set = model.set;
    if set.unlisted.is_empty() {
        return Vec::new();
    }
    let recipes = set.rendering.iter().map(|it| &it.recipe);
    let written = recipes
        .flat_map(|it| &it.resources)
        .flat_map(|it| &it.objects);
    let mut built = FxHashMap::<_, Vec<&str>>::default();
    for object in written.chain(set.objects()) {
        let namespaces = built
            .entry((object.group_kind(), &object.name))
            .or_default();
        namespaces.push(&object.namespace);
    }
    let mut findings = Vec::new();
    for unlisted in &set.unlisted {
        // A file with an object that is applied already is a patch, an alternative or a leftover.
        let is_spare = unlisted.objects().any(|object| {
            let mut namespaces = built
                .get(&(object.group_kind(), &object.name))
                .into_iter()
                .flatten();
            namespaces
                .any(|it| it.is_empty() || object.namespace.is_empty() || *it == object.namespace)
                || is_in_other_set(model, object)
        });
        if !is_spare {
            findings.extend(finding(model, unlisted));
        }
    }
    findings
}

/// Where a file is reported as unlisted, what needs its objects has no finding of its own. This
/// comes after ignores and levels, so that one of the two is always shown.
pub fn drop_explained_references(diagnostics: &mut Vec<Diagnostic>) {
    let mut unlisted = FxHashSet::default();
    for found in diagnostics
        .iter()
        .filter(|it| it.rule == Rule::UnlistedFile)
    {
        let files = found
            .related
            .iter()
            .filter(|it| matches!(it.role, Role::Involved));
        unlisted.extend(files.map(|it| it.location.key()));
    }
    if unlisted.is_empty() {
        return;
    }
    diagnostic::retain(diagnostics, |found| {
        found.rule != Rule::MissingReference
            || !found.locations().any(|it| unlisted.contains(&it.key()))
    });
}

/// Whether a set of the same cluster applies the object from another file.
fn is_in_other_set(model: &Model, object: &Object) -> bool {
    let position = &model.set.position;
    let mut namespaces = model.set.objects().map(|it| it.namespace.as_str());
    let namespace = match object.namespace.as_str() {
        "" => namespaces.find(|it| !it.is_empty()).unwrap_or_default(),
        written => written,
    };
    let mut copies = position.other_copies(Key::new(object.group_kind(), namespace, &object.name));
    copies.any(|copy| {
        copy.object.source.path != object.source.path
            && position.is_in_same_cluster(position.set_of(copy).0)
    })
}

fn finding(model: &Model, unlisted: &Unlisted) -> Option<Diagnostic> {
    let Unlisted {
        kustomization,
        item,
        ..
    } = unlisted;
    let list = kustomization.root.entry("resources")?;
    let message = format!("{item} is never applied: the kustomization does not list it");
    let place = kustomization.source.at(list.key_span);
    let mut found = Diagnostic::new(Rule::UnlistedFile, Severity::Warning, place, message)
        .field(format!("resources[{item}]"))
        .related(unlisted.place(), "not listed")
        .help(format!(
            "add `- {item}`; or, if it is left out on purpose, `# - {item}`"
        ));
    found.edit = listing_edit(unlisted);
    for link in model.unsettled_links() {
        if let Requirement::Object(key) = link.need.requirement
            && matches!(link.resolution, Resolution::Absent)
            && unlisted.provides(key)
        {
            let consumer = model.object(link.consumer);
            found = found.citing(consumer.at(link.need.span), format!("{consumer} needs it"));
            break;
        }
    }
    Some(found)
}

/// Adds the item at the end of `resources`, or in its place where the list is sorted.
fn listing_edit(
    Unlisted {
        kustomization,
        item,
        ..
    }: &Unlisted,
) -> Option<Edit> {
    let source = &kustomization.source;
    let items = kustomization.root["resources"].items();
    let last = items.last()?;
    let text = if source.slice(last.span).starts_with('"') || !is_plain(item) {
        serde_json::Value::from(item.as_str()).to_string()
    } else {
        item.clone()
    };
    let is_flow = source
        .slice(kustomization.root["resources"].span)
        .ends_with(']');
    if is_flow {
        return Some(insertion(last.span.end, format!(", {text}")));
    }
    let is_sorted = items.len() > 2 && items.is_sorted_by_key(Node::text);
    let before = items
        .iter()
        .rfind(|it| is_sorted && it.text() < item.as_str());
    let line = source.line_span(source.line_index(before.unwrap_or(last).span.start));
    let written = source.slice(line);
    if !written.trim_start().starts_with("- ") {
        return None;
    }
    let margin = &written[..indent(written)];
    let end = line.start + written.trim_end_matches(['\r', '\n']).len() as u32;
    Some(insertion(
        end,
        format!("{}{margin}- {text}", source.newline()),
    ))
}

/// Whether YAML reads the path as it is, with no quotes.
fn is_plain(path: &str) -> bool {
    let list = yaml::roots(&format!("[{path}]")).next();
    list.is_some_and(|list| matches!(list.items(), [only] if only.as_str() == Some(path)))
}

fn insertion(at: u32, text: String) -> Edit {
    Edit {
        span: Span { start: at, end: at },
        text,
    }
}
