//! A value that the files may not give in full.

/// What an ApplicationSet's template gets for a parameter that only a cluster knows. kustomize and
/// Helm need some text in its place, and this one is valid as a name.
pub const STAND_IN: &str = "kubeorder-unknown";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Setting<T> {
    Known(T),
    /// Only a cluster, a script or a template that is not evaluated can give it.
    Unknown,
}

impl Setting<String> {
    /// Reads any text, such as a version range or an address with a password.
    pub fn of_text(text: &str) -> Self {
        if has_unknown_part(text) {
            Self::Unknown
        } else {
            Self::Known(text.to_owned())
        }
    }

    /// Reads a name or a path. Those never have `{`, `$` or `<`, so any of these marks a
    /// placeholder.
    pub fn of_name(text: &str) -> Self {
        if text.contains(['{', '$', '<']) {
            Self::Unknown
        } else {
            Self::of_text(text)
        }
    }

    /// As [`Setting::of_name`], for a field that may be left out.
    pub fn of_optional_name(text: &str) -> Option<Self> {
        if text.is_empty() {
            None
        } else {
            Some(Self::of_name(text))
        }
    }

    pub fn known(&self) -> Option<&str> {
        match self {
            Self::Known(text) => Some(text),
            Self::Unknown => None,
        }
    }

    pub fn is(&self, text: &str) -> bool {
        self.known() == Some(text)
    }
}

/// Whether Flux, an ApplicationSet or another template has yet to fill something in.
pub fn has_unknown_part(text: &str) -> bool {
    text.contains("${") || text.contains("{{") || text.contains(STAND_IN)
}
