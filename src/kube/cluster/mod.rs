//! What a new cluster has before the set is applied, from the tables in `schemas/`.

pub mod catalog;
pub mod kubernetes;
pub mod openshift;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    Namespaced,
    Cluster,
}

impl Scope {
    pub fn named(name: &str) -> Option<Scope> {
        match name {
            "Namespaced" => Some(Scope::Namespaced),
            "Cluster" => Some(Scope::Cluster),
            _ => None,
        }
    }
}

/// The rows of a table. A `-` stands for an empty cell.
pub fn rows<const COLUMNS: usize>(
    table: &'static str,
) -> impl Iterator<Item = [&'static str; COLUMNS]> {
    table
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .map(|line| {
            let mut cells = line
                .split('\t')
                .map(|cell| if cell == "-" { "" } else { cell });
            std::array::from_fn(|_| cells.next().unwrap_or_default())
        })
}
