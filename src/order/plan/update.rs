//! How an applier sends an object that the cluster has already.

#[derive(Clone, Copy)]
pub struct Updating {
    pub merge: Merge,
    /// True if the applier deletes and recreates the object when the server refuses the update.
    pub is_forced: bool,
    /// How to make the applier recreate the object, where there is a way.
    pub how_to_force: Option<&'static str>,
    /// Where the applier may send something other than the manifest, a clause that says when.
    pub doubt: Option<&'static str>,
}

/// How the manifest and the live object become the object that the server judges.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Merge {
    /// A patch that is made from the last manifest, the new one and the live object.
    ThreeWay,
    ServerSide,
    /// The manifest takes the place of the live object.
    Replace,
    /// The CVO's: some fields, by kind, are copied into the live object.
    ChosenFields,
}

/// Why an edit to a manifest never reaches a cluster that has the set already.
#[derive(Clone, Copy)]
pub struct Withheld {
    /// A clause.
    pub why: &'static str,
    pub help: &'static str,
    /// Whether the object is at least created where it is absent.
    pub is_created: bool,
}
