//! A diff for the terminal.

use std::io::{self, Write};

use clap::builder::styling::{AnsiColor, Style};

use super::blocks::Block;
use super::review::{self, Review, Sets, short_version};
use crate::diagnostic::Diagnostic;
use crate::diff::{Action, Sign};
use crate::output::findings::{CiCheckout, detail_lines, log_line, severity_hue};

pub fn write(review: &Review, color: bool, out: &mut dyn Write) -> io::Result<()> {
    let mut writer = DiffWriter {
        out,
        color,
        checkout: CiCheckout::find(),
    };
    writer.urgent(review)?;
    writer.overview(review)?;
    for (sets, blocks) in &review.sections {
        writer.heading(&format!("In {}", sets.title(log_line)))?;
        for block in blocks {
            writer.block(block, "")?;
        }
        writeln!(writer.out)?;
    }
    writer.heading(&review.headline)?;
    match &review.verdict {
        Some(verdict) => writeln!(writer.out, "{verdict}"),
        None => Ok(()),
    }
}

struct DiffWriter<'a> {
    out: &'a mut dyn Write,
    color: bool,
    checkout: CiCheckout,
}

impl DiffWriter<'_> {
    fn style(&self, style: Style) -> Style {
        if self.color { style } else { Style::new() }
    }

    fn heading(&mut self, text: &str) -> io::Result<()> {
        let bold = self.style(Style::new().bold());
        writeln!(self.out, "{bold}{text}{bold:#}")
    }

    fn urgent(&mut self, review: &Review) -> io::Result<()> {
        if review.urgent.is_empty() && review.findings.is_empty() {
            return Ok(());
        }
        self.heading("Look at this first")?;
        for block in &review.urgent {
            self.block(block, &format!(" ({})", Sets::of(block).title(log_line)))?;
        }
        for finding in &review.findings {
            self.finding("  ", finding)?;
        }
        writeln!(self.out)
    }

    fn overview(&mut self, review: &Review) -> io::Result<()> {
        let versions = review.versions.iter().map(|(version, sets)| {
            let old = version
                .old
                .as_deref()
                .map_or_else(|| "new".to_owned(), short_version);
            let (kind, new) = (version.kind.name(), short_version(&version.new));
            let change = log_line(&format!("{kind} {}: {old} → {new}", version.name));
            format!("{change}{}", sets.in_clusters(log_line))
        });
        self.list("Images and charts", versions.collect())?;
        let restarts = review.restarts.iter();
        let restarts = restarts.map(|(title, sets)| log_line(title) + &sets.in_clusters(log_line));
        self.list("Pods restart", restarts.collect())?;
        let mut gaps = Vec::new();
        for ((cause, help), subjects) in &review.not_compared {
            for (subject, sets) in subjects {
                let clusters = sets.in_clusters(log_line);
                gaps.push(log_line(&format!("{subject}{clusters}: {cause}")));
            }
            gaps.extend(help.map(|help| log_line(&format!("  help: {help}"))));
        }
        self.list("Not compared", gaps)
    }

    fn list(&mut self, heading: &str, items: Vec<String>) -> io::Result<()> {
        if items.is_empty() {
            return Ok(());
        }
        self.heading(heading)?;
        for item in items {
            writeln!(self.out, "  {item}")?;
        }
        writeln!(self.out)
    }

    fn block(&mut self, block: &Block, place: &str) -> io::Result<()> {
        let action = block.first().action;
        let accent = self.style(hue_of_action(action).on_default().bold());
        let (objects, remark) = (
            review::objects(block, log_line),
            review::remark(block.first()),
        );
        writeln!(
            self.out,
            "  {accent}{}{accent:#} {objects}{remark}{place}",
            action.name()
        )?;
        // The bar keeps a user's text from starting a line, where a CI runner would obey it.
        for hunk in &block.hunks {
            if !hunk.heading.is_empty() {
                let cyan = self.style(AnsiColor::Cyan.on_default());
                writeln!(
                    self.out,
                    "    │ {cyan}@@ {} @@{cyan:#}",
                    log_line(&hunk.heading)
                )?;
            }
            for line in &hunk.lines {
                let style = self.style(style_of_line(line.sign));
                let text = log_line(&format!("{} {}", line.sign.symbol(), line.text));
                writeln!(
                    self.out,
                    "    │ {style}{}{style:#}",
                    text.trim_end_matches(' ')
                )?;
            }
        }
        if block.omitted_lines > 0 {
            let more = block.omitted_lines;
            writeln!(
                self.out,
                "    │ … {more} more; `kubeorder render` prints all lines"
            )?;
        }
        for finding in block.findings {
            self.finding("    ", finding)?;
        }
        Ok(())
    }

    fn finding(&mut self, indent: &str, finding: &Diagnostic) -> io::Result<()> {
        let accent = self.style(severity_hue(finding.severity).on_default().bold());
        let (severity, message) = (finding.severity.name(), log_line(&finding.message));
        writeln!(
            self.out,
            "{indent}{accent}{severity}[{}]{accent:#}: {message}",
            finding.rule
        )?;
        let place = log_line(&self.checkout.place(&finding.location));
        writeln!(self.out, "{indent}  → {place}")?;
        for line in detail_lines(finding, &self.checkout) {
            writeln!(self.out, "{indent}  · {}", log_line(&line))?;
        }
        Ok(())
    }
}

fn hue_of_action(action: Action) -> AnsiColor {
    match action {
        Action::Delete | Action::Recreate => AnsiColor::Red,
        Action::Orphan | Action::Change => AnsiColor::Yellow,
        Action::Create => AnsiColor::Green,
    }
}

fn style_of_line(sign: Sign) -> Style {
    match sign {
        Sign::Same => Style::new(),
        Sign::Removed => AnsiColor::Red.on_default(),
        Sign::Added => AnsiColor::Green.on_default(),
        Sign::Hidden => AnsiColor::Yellow.on_default(),
    }
}
