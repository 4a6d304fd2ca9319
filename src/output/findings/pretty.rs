//! The format for people: a heading, a snippet for each end of the fault, and the change to make.

use std::io::{self, Write};

use clap::builder::styling::{AnsiColor, Style};
use miette::{GraphicalReportHandler, GraphicalTheme};

use super::details::LISTED;
use super::snippet::Snippet;
use super::{Report, coverage, help_lines, origin, printable};
use crate::base::paths::path_text;
use crate::base::source::Location;
use crate::diagnostic::{Diagnostic, Severity};

pub fn write(report: &Report, color: bool, out: &mut dyn Write) -> io::Result<()> {
    let theme = if color {
        GraphicalTheme::unicode()
    } else {
        GraphicalTheme::unicode_nocolor()
    };
    let handler = GraphicalReportHandler::new_themed(theme)
        .with_context_lines(1)
        .with_links(false);
    let mut writer = PrettyWriter {
        out,
        color,
        handler,
    };
    for diagnostic in &report.diagnostics {
        writer.diagnostic(diagnostic)?;
    }
    for line in coverage::lines(report) {
        writeln!(writer.out, "{line}")?;
    }
    let bold = writer.style(Style::new().bold());
    writeln!(writer.out, "{bold}{}{bold:#}", report.summary())
}

pub fn hue(severity: Severity) -> AnsiColor {
    match severity {
        Severity::Error => AnsiColor::Red,
        Severity::Warning => AnsiColor::Yellow,
        Severity::Note => AnsiColor::Cyan,
    }
}

struct PrettyWriter<'a> {
    out: &'a mut dyn Write,
    color: bool,
    handler: GraphicalReportHandler,
}

impl PrettyWriter<'_> {
    fn style(&self, style: Style) -> Style {
        if self.color { style } else { Style::new() }
    }

    fn diagnostic(&mut self, diagnostic: &Diagnostic) -> io::Result<()> {
        let accent = self.style(hue(diagnostic.severity).on_default().bold());
        let bold = self.style(Style::new().bold());
        let severity = diagnostic.severity.name();
        let message = printable(&diagnostic.message);
        writeln!(
            self.out,
            "{accent}{severity}[{}]{accent:#}{bold}: {message}{bold:#}",
            diagnostic.rule
        )?;
        self.snippet(&diagnostic.location, diagnostic.label.as_deref())?;
        // The first related location gets a snippet, and the others a line each.
        for (index, related) in diagnostic.related.iter().enumerate().take(1 + LISTED) {
            if index == 0 {
                self.snippet(&related.location, Some(&related.message))?;
            } else {
                self.line(&related.location, Some(&related.message))?;
            }
        }
        if let Some(more @ 1..) = diagnostic.related.len().checked_sub(1 + LISTED) {
            writeln!(self.out, "  and {more} more")?;
        }
        if let Some(line) = origin::line(diagnostic) {
            writeln!(self.out, "  {line}")?;
        }
        if diagnostic.help.is_some() {
            let cyan = self.style(AnsiColor::Cyan.on_default());
            writeln!(
                self.out,
                "  {cyan}help:{cyan:#} {}",
                help_lines(diagnostic).join("\n        ")
            )?;
        }
        writeln!(self.out)
    }

    fn snippet(&mut self, location: &Location, label: Option<&str>) -> io::Result<()> {
        if location.is_whole_file() {
            return self.line(location, label);
        }
        let snippet = Snippet::new(location, label);
        self.out.write_all(snippet.render(&self.handler).as_bytes())
    }

    fn line(&mut self, location: &Location, label: Option<&str>) -> io::Result<()> {
        let line = if location.is_whole_file() {
            String::new()
        } else {
            format!(":{}", location.start().line)
        };
        let label = label.map(|label| format!(": {label}")).unwrap_or_default();
        writeln!(
            self.out,
            "  → {}",
            printable(&format!("{}{line}{label}", path_text(location.path())))
        )
    }
}
