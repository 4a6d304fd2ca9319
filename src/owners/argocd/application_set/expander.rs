//! What the generators and the template of one ApplicationSet share: its options, one budget, and
//! the list of its faults.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::element::{Certainty, Element};
use super::{Checkout, fill, functions};
use crate::base::source::Span;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::manifest::Object;
use crate::owners::argocd::{ApplicationFault, RegisteredCluster};
use crate::owners::template::{MissingKey, StepBudget, TemplateDialect};

pub struct Expander<'a> {
    pub object: &'a Object,
    pub checkout: &'a dyn Checkout,
    /// None for plain templates.
    pub dialect: Option<TemplateDialect<'static>>,
    /// Whether one field may add a parameter for those that are filled in after it.
    pub may_add_parameters: bool,
    pub budget: StepBudget,
    /// Whether a generator had more elements than are kept.
    pub is_cut_short: bool,
    /// That of the element for which the second generator of a matrix is running. No fault is surer.
    pub certainty: Certainty,
    clusters: OnceCell<Vec<Arc<RegisteredCluster>>>,
    faults: BTreeMap<Span, Diagnostic>,
}

impl<'a> Expander<'a> {
    pub fn new(object: &'a Object, checkout: &'a dyn Checkout) -> Self {
        let mut expander = Self {
            object,
            checkout,
            dialect: None,
            may_add_parameters: false,
            budget: StepBudget::default(),
            is_cut_short: false,
            certainty: Certainty::Sure,
            clusters: OnceCell::new(),
            faults: BTreeMap::new(),
        };
        if object.spec()["goTemplate"].is_true() {
            expander.dialect = Some(functions::dialect(expander.missing_key()));
            expander.may_add_parameters = fill::changes_parameters(object.spec());
        }
        expander
    }

    fn missing_key(&mut self) -> MissingKey {
        let mut missing_key = MissingKey::Invalid;
        for option in self.object.spec()["goTemplateOptions"].items() {
            match option.text() {
                "missingkey=invalid" | "missingkey=default" => missing_key = MissingKey::Invalid,
                "missingkey=zero" => missing_key = MissingKey::Zero,
                "missingkey=error" => missing_key = MissingKey::Error,
                unfilled if unfilled.contains("${") => {}
                _ => self.fail(
                    option.span,
                    "Go's templates have no such option",
                    "use `missingkey=error`, `missingkey=zero` or `missingkey=invalid`",
                ),
            }
        }
        missing_key
    }

    pub fn is_go(&self) -> bool {
        self.dialect.is_some()
    }

    pub fn clusters(&self) -> &[Arc<RegisteredCluster>] {
        self.clusters.get_or_init(|| self.checkout.clusters())
    }

    /// A fault of a generator. One is enough for Argo CD to leave all Applications as they are.
    pub fn fail(&mut self, span: Span, problem: &str, help: &str) {
        self.stop(&ApplicationFault::new(span, problem, help), None);
    }

    /// As [`Expander::fail`], for a fault that one element brings about.
    pub fn fail_for(&mut self, element: &Element, fault: &ApplicationFault) {
        self.stop(fault, Some(element));
    }

    fn stop(&mut self, fault: &ApplicationFault, element: Option<&Element>) {
        let message = format!("{} generates nothing: {}", self.object, fault.problem);
        let finding = self.finding(fault, message);
        self.report(finding, element.as_slice());
    }

    pub fn finding(&self, fault: &ApplicationFault, message: String) -> Diagnostic {
        let span = if fault.span == Span::default() {
            self.object.name_span()
        } else {
            fault.span
        };
        let finding = self.object.error(Rule::InvalidApplication, span, message);
        if fault.help.is_empty() {
            finding
        } else {
            finding.help(&fault.help)
        }
    }

    /// Keeps the gravest finding of each place. It takes all of `elements` to bring it about.
    pub fn report(&mut self, mut finding: Diagnostic, elements: &[&Element]) {
        let mut certainty = self.certainty;
        for element in elements {
            certainty = certainty.min(element.certainty);
            let (span, words) = &element.origin;
            if *span != finding.location.span {
                finding = finding.related(self.object.at(*span), format!("for {words}"));
            }
        }
        match certainty {
            Certainty::Doubtful => return,
            Certainty::Presumed | Certainty::Likely => finding.severity = Severity::Warning,
            Certainty::Typical | Certainty::Sure => {}
        }
        let span = finding.location.span;
        if (self.faults.get(&span)).is_none_or(|known| known.severity < finding.severity) {
            self.faults.insert(span, finding);
        }
    }

    pub fn into_faults(self) -> Vec<Diagnostic> {
        self.faults.into_values().collect()
    }
}
