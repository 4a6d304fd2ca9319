//! What is only a guess about how a set is applied. A finding that rests on it is no error.

/// Why a set whose build fails only by a guess has no objects to show.
pub const UNBUILT_BY_GUESS: &str =
    "it does not build by itself, and nothing says how it is applied";

#[derive(Clone, Copy, Debug, Default)]
pub struct Guess {
    /// The set is a discovered folder, and neither an owner nor the user names its applier.
    pub is_of_applier: bool,
    /// The set is a chart, and no owner or config says which values it gets.
    pub is_of_values: bool,
    /// Besides, there are signs that it gets some which are not seen here.
    pub lacks_values: bool,
    /// The set lies within the folder of a kustomization that does not list it, and so may be a
    /// patch, or a part that the kustomization would complete.
    pub is_fragment: bool,
    /// The set lies among a repository's bases, and no overlay lists it. So it is in no cluster that
    /// has a name.
    pub is_unused_base: bool,
}

/// A way for a build to fail that other settings may avoid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AvoidableFailure {
    /// A template or the schema asks for a value that the chart was not given.
    WantsValues,
    /// The chart's output is no YAML, as where an empty value leaves a gap.
    BadOutput,
    /// kustomize may not read a file outside the kustomization's folder.
    LoadRestriction,
    /// What a kustomization lists is missing, and a script seems to make it.
    MadeByScript,
}

impl Guess {
    /// Whether the failure would be gone if the guess were wrong.
    pub fn explains(self, failure: AvoidableFailure) -> bool {
        match failure {
            AvoidableFailure::WantsValues => self.is_of_values,
            AvoidableFailure::BadOutput => self.lacks_values,
            AvoidableFailure::LoadRestriction | AvoidableFailure::MadeByScript => {
                self.is_of_applier
            }
        }
    }
}

impl AvoidableFailure {
    /// A clause that says why the set is not checked.
    pub fn cause(self) -> &'static str {
        match self {
            Self::WantsValues | Self::BadOutput => {
                "the chart needs values that nothing here gives it: name them under `sets` or `clusters`"
            }
            Self::MadeByScript => "it lists files that a script makes: run that before the check",
            Self::LoadRestriction => {
                "it reads files outside its folder, which not every applier allows: name its `applier` under `sets`"
            }
        }
    }
}
