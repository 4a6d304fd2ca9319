//! A diff as Markdown that fits in one comment on a pull request.

use std::fmt::Write as _;
use std::io::{self, Write};

use super::blocks::Block;
use super::review::{self, Review, Sets, short_version};
use crate::output::findings::{CiCheckout, markdown_item, printable};
use crate::output::markdown::{cell, code, fence, table};

/// GitHub takes 65,536 characters in a comment. The rest is room for what the Action adds.
const MAX_BYTES: usize = 60_000;
/// How many lines each block may show. The first with which the whole fits is taken.
const LINE_LIMITS: [usize; 4] = [200, 40, 10, 0];
/// Longer details start folded.
const MAX_OPEN_BYTES: usize = 4_000;

pub fn write(review: &Review, out: &mut dyn Write) -> io::Result<()> {
    let checkout = CiCheckout::find();
    let mut page = Page::default();
    for max_lines in LINE_LIMITS {
        page = Page::of(review, &checkout, max_lines);
        if page.left_out == 0 {
            break;
        }
    }
    out.write_all(page.text.as_bytes())
}

#[derive(Default)]
struct Page {
    text: String,
    /// How many parts came after the room had run out.
    left_out: usize,
}

impl Page {
    fn of(review: &Review, checkout: &CiCheckout, max_lines: usize) -> Self {
        let mut page = Self::default();
        page.add(&format!("## kubeorder diff\n\n**{}**\n", review.headline));
        if let Some(verdict) = &review.verdict {
            page.add(&format!("{verdict}\n"));
        }
        if !review.urgent.is_empty() || !review.findings.is_empty() {
            page.add("### Look at this first\n");
        }
        for block in &review.urgent {
            let place = format!(" ({})", Sets::of(block).title(code));
            // These keep their hunks for as long as anything fits.
            let max_lines = max_lines.max(LINE_LIMITS[2]);
            page.add(&block_text(block, &place, checkout, max_lines));
        }
        for finding in &review.findings {
            page.add(&markdown_item(finding, checkout, true));
        }
        page.add_overview(review);
        page.add_sections(review, checkout, max_lines);
        if page.left_out > 0 {
            let note = "more parts are left out for want of room. `kubeorder diff` prints all.";
            _ = writeln!(page.text, "\n**{} {note}**", page.left_out);
        }
        page
    }

    /// Adds a paragraph, which ends with a line break.
    fn add(&mut self, part: &str) {
        if self.left_out > 0 || self.text.len() + part.len() > MAX_BYTES {
            self.left_out += 1;
        } else {
            let gap = if self.text.is_empty() { "" } else { "\n" };
            self.text.extend([gap, part]);
        }
    }

    fn add_table<const N: usize>(
        &mut self,
        title: &str,
        headings: [&str; N],
        rows: &[[String; N]],
    ) {
        if !rows.is_empty() {
            self.add(&format!("### {title}\n\n{}", table(headings, rows)));
        }
    }

    fn add_overview(&mut self, review: &Review) {
        let mut versions = Vec::new();
        for (version, sets) in &review.versions {
            let old = version.old.as_deref().map(|old| cell(&short_version(old)));
            versions.push([
                format!("{} {}", version.kind.name(), cell(&version.name)),
                old.unwrap_or_else(|| "new".to_owned()),
                cell(&short_version(&version.new)),
                sets.clusters(cell),
            ]);
        }
        self.add_table(
            "Images and charts",
            ["What", "From", "To", "Cluster"],
            &versions,
        );

        let restarts = review.restarts.iter();
        let restarts = restarts.map(|(title, sets)| [cell(title), sets.clusters(cell)]);
        self.add_table(
            "Pods restart",
            ["Workload", "Cluster"],
            &restarts.collect::<Vec<_>>(),
        );

        let mut gaps = Vec::new();
        for ((cause, help), subjects) in &review.not_compared {
            let mut help = help.map(cell);
            for (subject, sets) in subjects {
                let help = help.take().unwrap_or_default();
                gaps.push([cell(subject), sets.clusters(cell), cell(cause), help]);
            }
        }
        self.add_table("Not compared", ["What", "Cluster", "Why", "Help"], &gaps);
    }

    fn add_sections(&mut self, review: &Review, checkout: &CiCheckout, max_lines: usize) {
        let mut parts = Vec::new();
        for (sets, blocks) in &review.sections {
            parts.push(format!("#### In {}\n", sets.title(code)));
            parts.extend(
                blocks
                    .iter()
                    .map(|it| block_text(it, "", checkout, max_lines)),
            );
        }
        if parts.is_empty() {
            return;
        }
        let is_short = parts.iter().map(String::len).sum::<usize>() <= MAX_OPEN_BYTES;
        let open = if is_short { " open" } else { "" };
        let others = if review.urgent.is_empty() {
            "The"
        } else {
            "The other"
        };
        self.add(&format!(
            "<details{open}><summary>{others} changes, field by field</summary>\n"
        ));
        let is_opened = self.left_out == 0;
        for part in parts {
            self.add(&part);
        }
        if is_opened {
            self.text.push_str("\n</details>\n");
        }
    }
}

fn block_text(block: &Block, place: &str, checkout: &CiCheckout, max_lines: usize) -> String {
    let (objects, remark) = (review::objects(block, code), review::remark(block.first()));
    let mut text = format!(
        "**{}** {objects}{remark}{place}\n",
        block.first().action.name()
    );
    let mut lines = Vec::new();
    for hunk in &block.hunks {
        if !hunk.heading.is_empty() {
            lines.push(format!("@@ {} @@", printable(&hunk.heading)));
        }
        let signed = hunk.lines.iter();
        lines.extend(signed.map(|it| format!("{} {}", it.sign.symbol(), printable(&it.text))));
    }
    let omitted = block.omitted_lines + lines.len().saturating_sub(max_lines);
    lines.truncate(max_lines);
    if !lines.is_empty() {
        if omitted > 0 {
            lines.push(format!("# … {omitted} more"));
        }
        text.extend(["\n", &fence("diff", &lines)]);
    }
    if !block.findings.is_empty() {
        text.push('\n');
    }
    for finding in block.findings {
        text.push_str(&markdown_item(finding, checkout, true));
    }
    text
}
