//! A plan as a graph: a box for each step, a solid arrow for "then", and a dashed one for "needed by".

use std::io::{self, Write};

use super::sets::{self, Reason};
use super::{Lane, Outline, Status, Step};
use crate::output::findings::printable;

#[derive(Clone, Copy)]
enum Arrow {
    Then,
    NeededBy,
    TooLate,
    Creates,
}

struct Group {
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

fn lanes(outline: &Outline) -> impl Iterator<Item = &Lane> {
    outline.phases.iter().flat_map(|phase| &phase.lanes)
}

fn groups(outlines: &[Outline]) -> Vec<Group> {
    let group = |set: usize, step: &Step| Group {
        id: format!("step{set}_{}", step.number),
        title: format!("{}. {}{}", step.number, step.title, if step.waits.is_empty() { "" } else { " (then waits)" }),
        nodes: step.objects.iter().map(|item| (node(set, item.id), item.title.clone())).collect(),
    };
    let of_sets = sets::are_ordered(outlines).then(|| Group {
        id: "sets".to_owned(),
        title: "The order of the sets".to_owned(),
        nodes: outlines.iter().enumerate().map(|(set, outline)| (set_node(set), outline.title())).collect(),
    });
    let each = outlines.iter().enumerate();
    let of_steps =
        each.flat_map(|(set, outline)| lanes(outline).flat_map(|lane| &lane.steps).map(move |step| group(set, step)));
    of_sets.into_iter().chain(of_steps).collect()
}

fn arrows(outlines: &[Outline]) -> Vec<(String, Arrow, String)> {
    let mut arrows = Vec::new();
    for (set, outline) in outlines.iter().enumerate() {
        arrows.extend(outline.after.iter().map(|earlier| {
            let arrow = if earlier.reason == Reason::Parent { Arrow::Creates } else { Arrow::Then };
            (set_node(earlier.set), arrow, set_node(set))
        }));
        let mut add = |from, arrow, to| arrows.push((node(set, from), arrow, node(set, to)));
        let mut previous_ends: Vec<usize> = Vec::new();
        for phase in &outline.phases {
            let mut ends = Vec::new();
            for lane in &phase.lanes {
                let mut before = previous_ends.clone();
                for item in lane.steps.iter().flat_map(|step| &step.objects) {
                    std::mem::replace(&mut before, vec![item.id])
                        .into_iter()
                        .for_each(|from| add(from, Arrow::Then, item.id));
                    for (provider, status) in item.needs.iter().filter_map(|need| Some((need.provider?, need.status))) {
                        add(provider, if status == Status::Late { Arrow::TooLate } else { Arrow::NeededBy }, item.id);
                    }
                }
                ends.extend(before);
            }
            previous_ends = ends;
        }
    }
    arrows
}

pub fn mermaid(outlines: &[Outline], out: &mut dyn Write) -> io::Result<()> {
    // Mermaid reads HTML and Markdown even within quotes.
    let quoted = |text: &str| -> String {
        let is_plain = |c: char| c.is_alphanumeric() || " ./-_,()".contains(c);
        printable(text)
            .chars()
            .map(|c| if is_plain(c) { c.to_string() } else { format!("#{};", u32::from(c)) })
            .collect()
    };
    writeln!(out, "flowchart TD")?;
    for Group { id, title, nodes } in groups(outlines) {
        writeln!(out, "  subgraph {id} [\"{}\"]", quoted(&title).replacen('.', "#46;", 1))?;
        nodes.iter().try_for_each(|(id, title)| writeln!(out, "    {id}[\"{}\"]", quoted(title)))?;
        writeln!(out, "  end")?;
    }
    arrows(outlines).into_iter().try_for_each(|(from, arrow, to)| {
        let arrow = match arrow {
            Arrow::Then => "-->",
            Arrow::NeededBy => "-.->",
            Arrow::TooLate => "-. too late .->",
            Arrow::Creates => "-- creates -->",
        };
        writeln!(out, "  {from} {arrow} {to}")
    })
}

pub fn dot(outlines: &[Outline], out: &mut dyn Write) -> io::Result<()> {
    let quoted = |text: &str| printable(text).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    writeln!(out, "digraph plan {{\n  node [shape=box];")?;
    for Group { id, title, nodes } in groups(outlines) {
        writeln!(out, "  subgraph cluster_{id} {{\n    label=\"{}\";", quoted(&title))?;
        nodes.iter().try_for_each(|(id, title)| writeln!(out, "    {id} [label=\"{}\"];", quoted(title)))?;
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
