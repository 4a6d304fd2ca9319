//! The name and the manual page of every rule.

use std::fmt;

use crate::base::wording;

/// Declares [`Rule`], so that a variant, its name and its page cannot drift apart.
macro_rules! rules {
    ($($variant:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[allow(clippy::enum_variant_names, reason = "a variant is spelt as its rule is")]
        pub enum Rule { $($variant),* }

        impl Rule {
            pub const ALL: &[Rule] = &[$(Rule::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Rule::$variant => $name),* }
            }

            pub fn page(self) -> &'static str {
                match self { $(Rule::$variant => include_str!(concat!("../../docs/rules/", $name, ".md"))),* }
            }
        }
    };
}

rules! {
    YamlSyntax = "yaml-syntax",
    EmbeddedSyntax = "embedded-syntax",
    DuplicateKey = "duplicate-key",
    InvalidManifest = "invalid-manifest",
    NeverApplied = "never-applied",
    UnlistedFile = "unlisted-file",
    BuildFailed = "build-failed",
    UncheckedSet = "unchecked-set",
    UncheckedChange = "unchecked-change",
    UnsetVariable = "unset-variable",
    UnreadValue = "unread-value",
    StaleLock = "stale-lock",
    IndexPrefix = "index-prefix",
    NamespaceOrder = "namespace-order",
    CrdOrder = "crd-order",
    ReferenceOrder = "reference-order",
    WebhookOrder = "webhook-order",
    DependsOn = "depends-on",
    NeverHealthy = "never-healthy",
    AppProject = "app-project",
    InvalidApplication = "invalid-application",
    MissingPermission = "missing-permission",
    RbacResource = "rbac-resource",
    MissingNamespace = "missing-namespace",
    UnknownKind = "unknown-kind",
    MissingReference = "missing-reference",
    WebhookBackend = "webhook-backend",
    DuplicateObject = "duplicate-object",
    OlmSubscription = "olm-subscription",
    OlmBundle = "olm-bundle",
    MachineConfig = "machine-config",
    TemplateParameter = "template-parameter",
    PodSecurity = "pod-security",
    Admission = "admission",
    BrokenRoute = "broken-route",
    CrdDowngrade = "crd-downgrade",
    UpdateRefused = "update-refused",
    DataLoss = "data-loss",
    LeftBehind = "left-behind",
    CrdChange = "crd-change",
    UnusedObject = "unused-object",
    Schema = "schema",
    UnknownField = "unknown-field",
    InvalidValue = "invalid-value",
    CelRule = "cel-rule",
    RemovedApi = "removed-api",
    DeprecatedApi = "deprecated-api",
    NamespaceRequired = "namespace-required",
    ClusterOperatorMissing = "clusteroperator-missing",
    ClusterOperatorOrder = "clusteroperator-order",
    ClusterOperatorInvalid = "clusteroperator-invalid",
    ReleaseAnnotation = "release-annotation",
    ImageReferences = "image-references",
    InvalidConfig = "invalid-config",
    InvalidIgnore = "invalid-ignore",
    UnusedIgnore = "unused-ignore",
}

impl Rule {
    pub fn named(name: &str) -> Option<Rule> {
        Self::ALL.iter().copied().find(|rule| rule.name() == name)
    }

    /// What to tell someone who wrote `name`, which is no rule.
    pub fn advice_for(name: &str) -> String {
        match wording::nearest(name, Self::ALL.iter().map(|rule| rule.name())) {
            Some(meant) => wording::did_you_mean(meant),
            None => "`kubeorder explain` lists the rules".to_owned(),
        }
    }

    /// The line under the title of the page.
    pub fn summary(self) -> &'static str {
        self.page().lines().nth(2).unwrap_or_default()
    }

    /// True if the rule finds nothing without the state before a change.
    pub fn is_about_change(self) -> bool {
        matches!(
            self,
            Rule::UpdateRefused
                | Rule::DataLoss
                | Rule::LeftBehind
                | Rule::CrdChange
                | Rule::UncheckedChange
        )
    }

    pub fn is_on_by_default(self) -> bool {
        self != Rule::UnusedObject
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
