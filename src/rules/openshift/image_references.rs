//! `image-references`: the file that tells a release build which images to replace.
//!
//! Follows `pkg/cli/admin/release/image_mapper.go` in openshift/oc.

use crate::base::source::Span;
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::kind;
use crate::kube::manifest::{File, Object};
use crate::kube::needs;
use crate::order::links::Model;
use crate::rules::group_by;
use crate::yaml::{self, Node};

pub fn check(model: &Model) -> Vec<Diagnostic> {
    // A release's own file lists what the build has put in already.
    if model.plan.is_whole_platform {
        return Vec::new();
    }
    let inputs = model
        .set
        .inputs
        .iter()
        .filter(|input| input.depth <= 1 && input.is_image_references());
    let versions = model
        .plan
        .inputs
        .iter()
        .filter_map(|input| unknown_version(&input.file));
    inputs
        .flat_map(|input| check_file(model, &input.file, input.argument))
        .chain(versions)
        .collect()
}

/// The pull specs that the release build replaces.
pub fn replaced_images(model: &Model) -> Vec<String> {
    let mut images = Vec::new();
    for input in model
        .set
        .inputs
        .iter()
        .filter(|it| it.is_image_references())
    {
        for root in yaml::roots(&input.file.source.text) {
            let tags = field(field(&root, "spec"), "tags").items().iter();
            images.extend(tags.map(|tag| source_of(tag).text().to_owned()));
        }
    }
    images.retain(|image| !image.is_empty());
    images
}

/// The build replaces `0.0.1-snapshot-<key>` by the version that some image declares for that key.
fn unknown_version(file: &File) -> Option<Diagnostic> {
    const MARK: &str = "0.0.1-snapshot-";
    const KEYS: [&str; 6] = [
        "kubernetes",
        "machine-os",
        "kernel",
        "crio",
        "kubectl",
        "kubernetes-tests",
    ];
    let text = &file.source.text;
    let (at, key) = text.match_indices(MARK).find_map(|(at, _)| {
        let rest = &text[at + MARK.len()..];
        let key = rest
            .split(|c: char| !c.is_ascii_lowercase() && !c.is_ascii_digit() && c != '-')
            .next()?;
        if KEYS.contains(&key) {
            None
        } else {
            Some((at, key))
        }
    })?;
    let message = format!("the release build fails unless an image declares a version for `{key}`");
    let diagnostic = Diagnostic::new(
        Rule::ImageReferences,
        Severity::Warning,
        file.source.at(Span::new(at, at + MARK.len() + key.len())),
        message,
    );
    Some(diagnostic.help(format!(
        "write `0.0.1-snapshot` for the release's version; the usual keys are {}",
        wording::list(KEYS, "and")
    )))
}

/// The file's keys are read without regard to case.
fn field<'a>(node: &'a Node, key: &str) -> &'a Node {
    node.entries()
        .iter()
        .find(|entry| entry.key.eq_ignore_ascii_case(key))
        .map_or(&node[""], |entry| &entry.value)
}

fn source_of(tag: &Node) -> &Node {
    field(field(tag, "from"), "name")
}

fn error_in(file: &File, span: Span, message: String) -> Diagnostic {
    Diagnostic::new(
        Rule::ImageReferences,
        Severity::Error,
        file.source.at(span),
        message,
    )
}

fn check_file(model: &Model, file: &File, argument: usize) -> Vec<Diagnostic> {
    let mut diagnostics: Vec<Diagnostic> = file
        .problems
        .iter()
        .filter(|problem| problem.rule != Rule::InvalidManifest)
        .cloned()
        .collect();
    let documents = yaml::read(&file.source.text);
    let Some(Ok(root)) = documents
        .iter()
        .map(|document| &document.root)
        .find(|root| !root.as_ref().is_ok_and(Node::is_null))
    else {
        return diagnostics;
    };
    if (field(root, "apiVersion").text(), field(root, "kind").text())
        != ("image.openshift.io/v1", "ImageStream")
    {
        let message =
            "image-references is not an ImageStream, so the release build fails".to_owned();
        let diagnostic = error_in(file, field(root, "kind").span, message);
        diagnostics.push(
            diagnostic
                .help("start it with `apiVersion: image.openshift.io/v1` and `kind: ImageStream`"),
        );
        return diagnostics;
    }
    let all = field(field(root, "spec"), "tags").items();
    let (tags, empty): (Vec<&Node>, Vec<&Node>) = all
        .iter()
        .filter(|tag| field(field(tag, "from"), "kind").text() == "DockerImage")
        .partition(|tag| !source_of(tag).text().is_empty());
    for tag in empty {
        let message = format!(
            "tag {} has no `from.name`, so the release build fails",
            field(tag, "name").text()
        );
        diagnostics.push(
            error_in(file, tag.span, message)
                .help("set it to the pull spec that the manifests use"),
        );
    }
    for same in group_by(tags.iter().map(|tag| source_of(tag)), |source| {
        source.text()
    }) {
        if same.len() < 2 {
            continue;
        }
        let message = format!(
            "two tags have the image {}, so the release build fails",
            same[0].text()
        );
        let diagnostic = error_in(file, same[1].span, message);
        diagnostics.push(
            diagnostic
                .related(file.source.at(same[0].span), "first here")
                .help("give each tag a pull spec of its own"),
        );
    }
    if diagnostics.is_empty() {
        diagnostics.extend(unreplaced(model, file, argument, &tags));
    }
    diagnostics
}

/// Reports images that the release build will not replace. A container's `image` always counts. Any
/// other text counts only if it looks like an image, and either resembles an unused tag or is in an
/// object that lists replaced images.
fn unreplaced(model: &Model, file: &File, argument: usize, tags: &[&Node]) -> Vec<Diagnostic> {
    let unused: Vec<&Node> = tags
        .iter()
        .copied()
        .filter(|tag| !is_used(model, tag))
        .collect();
    let mut found: Vec<(&Object, Span, &str)> = Vec::new();
    for (id, object) in model.plan.created() {
        if model.plan.members[id].input.argument != argument || object.is(kind::SECRET) {
            continue;
        }
        if let Some(template) = needs::pod_template(object) {
            for container in needs::containers(&template["spec"]) {
                if let Some(image) = container["image"].as_str() {
                    found.push((object, container["image"].span, image));
                }
            }
        }
        if !unused.is_empty() && !object.is_crd() {
            let mut mentioned = Vec::new();
            object.root.walk(&mut |node| {
                mentioned.extend(pull_specs(node.text()).map(|image| (node.span, image)));
            });
            let is_image_list = mentioned.iter().any(|(_, image)| is_replaced(image, tags));
            for (span, image) in mentioned {
                if is_image_list && has_registry(image)
                    || unused.iter().any(|tag| is_meant_for(image, tag))
                {
                    found.push((object, span, image));
                }
            }
        }
    }
    found.retain(|(object, span, image)| {
        !is_replaced(image, tags) && !model.is_unknown(object, *span)
    });
    let by_image = group_by(found, |(_, _, image)| *image);
    by_image
        .iter()
        .map(|uses| report_unreplaced(file, &unused, uses[0]))
        .collect()
}

fn report_unreplaced(
    file: &File,
    unused: &[&Node],
    (object, span, image): (&Object, Span, &str),
) -> Diagnostic {
    let message = format!(
        "{object} uses {image}, which image-references does not list, so a release does not replace it"
    );
    let diagnostic = object.warning(Rule::ImageReferences, span, message);
    let meant = match unused {
        [only] => Some(only),
        _ => unused.iter().find(|tag| is_meant_for(image, tag)),
    };
    match meant {
        Some(tag) => diagnostic
            .related(file.source.at(source_of(tag).span), "nothing uses this one")
            .help("write the same pull spec in both places"),
        None => diagnostic.help(format!(
            "add a tag to image-references with `from: {{kind: DockerImage, name: {image}}}`"
        )),
    }
}

/// Whether any manifest holds the tag's pull spec.
fn is_used(model: &Model, tag: &Node) -> bool {
    model
        .plan
        .inputs
        .iter()
        .any(|input| input.file.source.text.contains(source_of(tag).text()))
}

fn is_replaced(image: &str, tags: &[&Node]) -> bool {
    tags.iter()
        .any(|tag| replaces(source_of(tag).text(), image))
}

/// The build replaces a tag's pull spec, with or without a further tag or digest.
fn replaces(source: &str, image: &str) -> bool {
    image
        .strip_prefix(source)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with([':', '@']))
}

fn pull_specs(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"._-/:@".contains(c));
    words.filter(|word| {
        !word.starts_with(['/', '-'])
            && !word.contains("//")
            && word.rsplit_once('/').is_some_and(|(path, last)| {
                last.contains([':', '@'])
                    || path.contains('/') && has_registry(path) && !last.contains('.')
            })
    })
}

fn has_registry(image: &str) -> bool {
    image
        .split('/')
        .next()
        .is_some_and(|host| host.contains('.'))
}

/// A heuristic: whether the image and the tag have the same short name. OKD publishes the image of
/// the tag `NAME` as `origin-NAME`, so that prefix does not count.
fn is_meant_for(image: &str, tag: &Node) -> bool {
    fn short_name(image: &str) -> &str {
        let last = image.rsplit('/').next().unwrap_or(image);
        last.split([':', '@'])
            .next()
            .unwrap_or(last)
            .trim_start_matches("origin-")
    }
    let name = field(tag, "name").text();
    short_name(image) == name
        || image.ends_with(&format!(":{name}"))
        || short_name(image) == short_name(source_of(tag).text())
}
