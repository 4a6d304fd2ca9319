//! A plan as a graph: a box for each step, a solid arrow for "then", and a dashed one for "needed
//! by".

use std::io::{self, Write};

use super::sets::{self, EarlierReason};
use super::{LaneOutline, NeedStatus, Outline, StepOutline};
use crate::output::findings::printable;

#[derive(Clone, Copy)]
enum Arrow {
    Then,
    NeededBy,
    TooLate,
    Creates,
}

struct Subgraph {
    id: String,
    title: String,
    /// The id and the title of each object.
    nodes: Vec<(String, String)>,
}

fn node(set: usize, member: usize) -> String {
    format!("o{set}_{member}")
}

fn set_node(set: usize) -> String {
    format!("set{set}")
}

fn lanes(outline: &Outline) -> impl Iterator<Item = &LaneOutline> {
    outline.phases.iter().flat_map(|phase| &phase.lanes)
}

fn groups(outlines: &[Outline]) -> Vec<Subgraph> {
    let mut groups = Vec::new();
    if sets::are_ordered(outlines) {
        groups.push(Subgraph {
            id: "sets".to_owned(),
            title: "The order of the sets".to_owned(),
            nodes: outlines
                .iter()
                .enumerate()
                .map(|(set, outline)| (set_node(set), outline.set.title()))
                .collect(),
        });
    }
    for (set, outline) in outlines.iter().enumerate() {
        for step in lanes(outline).flat_map(|lane| &lane.steps) {
            groups.push(step_group(set, step));
        }
    }
    groups
}

fn step_group(set: usize, step: &StepOutline) -> Subgraph {
    let waits = if step.waits.is_empty() {
        ""
    } else {
        " (then waits)"
    };
    Subgraph {
        id: format!("step{set}_{}", step.number),
        title: format!("{}. {}{waits}", step.number, step.title),
        nodes: step
            .objects
            .iter()
            .map(|item| (node(set, item.id), item.title.clone()))
            .collect(),
    }
}

fn arrows(outlines: &[Outline]) -> Vec<(String, Arrow, String)> {
    let mut arrows = Vec::new();
    for (set, outline) in outlines.iter().enumerate() {
        for earlier in &outline.after {
            let arrow = if earlier.reason == EarlierReason::Parent {
                Arrow::Creates
            } else {
                Arrow::Then
            };
            arrows.push((set_node(earlier.set), arrow, set_node(set)));
        }
        let mut previous_ends: Vec<usize> = Vec::new();
        for phase in &outline.phases {
            let mut ends = Vec::new();
            for lane in &phase.lanes {
                let mut before = previous_ends.clone();
                for item in lane.steps.iter().flat_map(|step| &step.objects) {
                    for from in before {
                        arrows.push((node(set, from), Arrow::Then, node(set, item.id)));
                    }
                    before = vec![item.id];
                    for need in &item.needs {
                        let Some(provider) = need.provider else {
                            continue;
                        };
                        let arrow = if need.status == NeedStatus::Late {
                            Arrow::TooLate
                        } else {
                            Arrow::NeededBy
                        };
                        arrows.push((node(set, provider), arrow, node(set, item.id)));
                    }
                }
                ends.extend(before);
            }
            previous_ends = ends;
        }
    }
    arrows
}

/// Mermaid reads HTML and Markdown even within quotes.
fn escape_for_mermaid(text: &str) -> String {
    printable(text)
        .chars()
        .map(|c| {
            if is_plain(c) {
                c.to_string()
            } else {
                format!("#{};", u32::from(c))
            }
        })
        .collect()
}

fn is_plain(character: char) -> bool {
    character.is_alphanumeric() || " ./-_,()".contains(character)
}

fn escape_for_dot(text: &str) -> String {
    printable(text)
        .replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('&', "&amp;")
}

pub fn mermaid(outlines: &[Outline], out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "flowchart TD")?;
    for Subgraph { id, title, nodes } in groups(outlines) {
        writeln!(
            out,
            "  subgraph {id} [\"{}\"]",
            escape_for_mermaid(&title).replacen('.', "#46;", 1)
        )?;
        for (id, title) in &nodes {
            writeln!(out, "    {id}[\"{}\"]", escape_for_mermaid(title))?;
        }
        writeln!(out, "  end")?;
    }
    for (from, arrow, to) in arrows(outlines) {
        let arrow = match arrow {
            Arrow::Then => "-->",
            Arrow::NeededBy => "-.->",
            Arrow::TooLate => "-. too late .->",
            Arrow::Creates => "-- creates -->",
        };
        writeln!(out, "  {from} {arrow} {to}")?;
    }
    Ok(())
}

pub fn dot(outlines: &[Outline], out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "digraph plan {{\n  node [shape=box];")?;
    for Subgraph { id, title, nodes } in groups(outlines) {
        writeln!(
            out,
            "  subgraph cluster_{id} {{\n    label=\"{}\";",
            escape_for_dot(&title)
        )?;
        for (id, title) in &nodes {
            writeln!(out, "    {id} [label=\"{}\"];", escape_for_dot(title))?;
        }
        writeln!(out, "  }}")?;
    }
    for (from, arrow, to) in arrows(outlines) {
        let style = match arrow {
            Arrow::Then => "",
            Arrow::NeededBy => " [style=dashed, constraint=false]",
            Arrow::TooLate => " [style=dashed, constraint=false, color=red, label=\"too late\"]",
            Arrow::Creates => " [label=\"creates\"]",
        };
        writeln!(out, "  {from} -> {to}{style};")?;
    }
    writeln!(out, "}}")
}
