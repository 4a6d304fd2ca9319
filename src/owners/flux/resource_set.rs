//! Reads a ResourceSet of the Flux operator, and fills its inputs into its templates.
//!
//! The operator applies the result as kustomize-controller does a build, so it is read as a
//! Kustomization whose manifests are within it. Follows `internal/builder/resourceset.go` and
//! `internal/inputs` in controlplaneio-fluxcd/flux-operator.

use rustc_hash::FxHashSet;
use serde_json::Value as Json;

use super::{DeletionPolicy, FluxKustomization};
use crate::base::source::Span;
use crate::kube::kind::GroupKind;
use crate::kube::manifest::Object;
use crate::owners::template::{
    Dict, Evaluated, Expansion, MissingKey, StepBudget, TemplateDialect, TemplateFailure,
    TemplateFunction, TemplateValue, exactly, from_yaml, slug, to_yaml,
};
use crate::owners::{FolderPath, Owner, OwnerKind, Pointer, Setting, SourceRef};
use crate::yaml::{self, Node, Value};

pub const RESOURCE_SET: GroupKind = GroupKind::new("fluxcd.controlplane.io", "ResourceSet");

/// With the value `disabled`, the operator leaves the object out.
const RECONCILE: &str = "fluxcd.controlplane.io/reconcile";

const FUNCTIONS: [(&str, TemplateFunction); 3] = [
    ("slugify", |arguments| {
        let [text] = exactly(arguments)?;
        slug(text.text()?, 63, true)
    }),
    ("toYaml", as_yaml),
    ("mustToYaml", as_yaml),
];

fn as_yaml(arguments: &[TemplateValue]) -> Evaluated {
    let [value] = exactly(arguments)?;
    Ok(to_yaml(value)?.into())
}

#[derive(Clone, Debug)]
pub struct ResourceTemplates {
    /// The `spec`, or one of its `steps`.
    holder: Node,
    /// Each template is filled in once for each of these.
    inputs: Vec<TemplateValue>,
}

/// Why a ResourceSet gives no objects.
pub enum Unexpanded {
    Fails(Span, TemplateFailure),
    /// The template at this place gives something that is no YAML.
    BadOutput(Span),
    Unknown,
}

/// One owner for each step, since the operator applies those one by one.
pub fn read_steps(object: &Object) -> Vec<Owner> {
    let mut owners = Vec::new();
    for step in object.spec()["steps"].items() {
        let mut owner = read_from(object, step);
        owner.title = format!("{}/{}", owner.title, step["name"].text());
        owners.push(owner);
    }
    if owners.is_empty() {
        owners.push(read(object));
    }
    owners
}

pub fn read(object: &Object) -> Owner {
    read_from(object, object.spec())
}

fn read_from(object: &Object, holder: &Node) -> Owner {
    let spec = object.spec();
    let has_providers = !spec["inputsFrom"].items().is_empty();
    let is_permuted = spec["inputStrategy"]["name"].text() == "Permute";
    let mut inputs = own_inputs(object, is_permuted);
    if inputs.is_empty() && !has_providers {
        inputs.push(Dict::default().into());
    }
    let own = Pointer::new(SourceRef::Inline, &yaml::ABSENT);
    let mut pointers = Vec::new();
    if !(inputs.is_empty() || has_providers && is_permuted) {
        pointers.push(own.clone());
    }
    if has_providers {
        pointers.push(Pointer {
            path: FolderPath::Unknown,
            ..own.clone()
        });
    }
    let account = &spec["serviceAccountName"];
    let kustomization = FluxKustomization {
        overrides: None,
        common_labels: spec["commonMetadata"]["labels"].clone(),
        common_annotations: spec["commonMetadata"]["annotations"].clone(),
        post_build: None,
        may_gain_variables: false,
        prunes: Setting::Known(true),
        deletion_policy: DeletionPolicy::MirrorPrune,
        is_suspended: object.annotations()[RECONCILE].text() == "disabled",
        is_forced: false,
        decrypts: false,
        service_account: Setting::of_optional_name(account.text()).map(|it| (it, account.span)),
        templates: Some(ResourceTemplates {
            holder: holder.clone(),
            inputs,
        }),
    };
    Owner {
        pointers,
        // Its `dependsOn` names objects of any kind, not other owners.
        depends_on: Vec::new(),
        ..super::owner(object, own, OwnerKind::Kustomization(kustomization))
    }
}

fn own_inputs(object: &Object, is_permuted: bool) -> Vec<TemplateValue> {
    let mut provider = Dict::default();
    for (key, value) in [
        ("apiVersion", object.root["apiVersion"].text()),
        ("kind", &object.kind),
        ("name", &object.name),
    ] {
        provider.insert(key, value.to_owned());
    }
    provider.insert("namespace", TemplateValue::Unknown);
    let mut all = Vec::new();
    for written in object.spec()["inputs"].items() {
        let mut input = Dict::of_node(written);
        input.insert("provider", provider.clone());
        if is_permuted {
            let own = std::mem::take(&mut input);
            input.insert(object.name.replace(['-', '.'], "_"), own);
        }
        // The operator makes up an id for each input that lacks one.
        if input.get("id").is_none() {
            input.insert("id", TemplateValue::Unknown);
        }
        all.push(input.into());
    }
    all
}

impl ResourceTemplates {
    /// The objects, in the order that they are made. Of two with one name, the first stays.
    pub fn expand(&self) -> Result<Vec<Json>, Unexpanded> {
        let budget = StepBudget::default();
        let mut objects = Vec::new();
        for resource in self.holder["resources"].items() {
            for input in &self.inputs {
                objects.push(Filler::new(input, &budget).node(resource)?);
            }
        }
        if let Some(template) = self.holder.get("resourcesTemplate") {
            for input in &self.inputs {
                let text = Filler::new(input, &budget).text(template.text(), template.span)?;
                for document in yaml::read(&text) {
                    let root = document
                        .root
                        .map_err(|_| Unexpanded::BadOutput(template.span))?;
                    objects.push(root.to_json());
                }
            }
        }
        let mut seen = FxHashSet::default();
        objects.retain(|object| {
            let metadata = &object["metadata"];
            let identity = [&object["kind"], &metadata["namespace"], &metadata["name"]];
            !object.is_null()
                && metadata["annotations"][RECONCILE] != "disabled"
                && seen.insert(identity.map(Json::to_string))
        });
        Ok(objects)
    }
}

struct Filler<'a> {
    constants: [(&'static str, TemplateValue); 1],
    budget: &'a StepBudget,
}

impl<'a> Filler<'a> {
    fn new(input: &TemplateValue, budget: &'a StepBudget) -> Self {
        Self {
            constants: [("inputs", input.clone())],
            budget,
        }
    }

    fn text(&self, template: &str, span: Span) -> Result<String, Unexpanded> {
        let dialect = TemplateDialect {
            delimiters: ["<<", ">>"],
            missing_key: MissingKey::Error,
            functions: &FUNCTIONS,
            constants: &self.constants,
            withheld: &["env", "expandenv"],
        };
        // A text with no action costs the template nothing, and is copied for each input all the same.
        if !self.budget.spend(template.len()) {
            return Err(Unexpanded::Unknown);
        }
        match dialect.expand(template, &TemplateValue::Nil, self.budget) {
            Expansion::Text(text) => Ok(text),
            Expansion::Fails(failure) => Err(Unexpanded::Fails(span, failure)),
            Expansion::Unknown => Err(Unexpanded::Unknown),
        }
    }

    fn node(&self, node: &Node) -> Result<Json, Unexpanded> {
        Ok(match &node.value {
            Value::String(template) => self.scalar(template, node.span)?,
            Value::Sequence(items) => items
                .iter()
                .map(|it| self.node(it))
                .collect::<Result<_, _>>()?,
            Value::Mapping(entries) => {
                let mut fields = serde_json::Map::new();
                for entry in entries.iter() {
                    fields.insert(
                        self.text(&entry.key, entry.key_span)?,
                        self.node(&entry.value)?,
                    );
                }
                fields.into()
            }
            _ => node.to_json(),
        })
    }

    /// The operator writes the resource as YAML, fills that in, and reads it back. So a value that
    /// needs no quotes there takes the type of what it gives, and any other stays a string.
    fn scalar(&self, template: &str, span: Span) -> Result<Json, Unexpanded> {
        let text = self.text(template, span)?;
        let needs_no_quotes = template.contains("<<")
            && read_as_value(template).is_some_and(|value| value == template);
        if needs_no_quotes {
            read_as_value(&text).ok_or(Unexpanded::BadOutput(span))
        } else {
            Ok(text.into())
        }
    }
}

fn read_as_value(text: &str) -> Option<Json> {
    Some(from_yaml(&format!("key: {text}")).ok()?["key"].to_json())
}
