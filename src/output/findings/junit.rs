//! JUnit XML: a test case for each finding. An error fails, and the rest show as skipped.

use std::io::{self, Write};

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::checkout::CiCheckout;
use super::{Report, coverage, details, printable};
use crate::base::source::Position;
use crate::diagnostic::{Diagnostic, Severity};

type Xml<'a> = Writer<&'a mut dyn Write>;

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let found = report.diagnostics.len();
    let failures = report.count(Severity::Error);
    let [tests, failures, skipped] =
        [found.max(1), failures, found - failures].map(|number| number.to_string());
    let totals = [
        ("name", "kubeorder"),
        ("tests", &tests),
        ("failures", &failures),
        ("errors", "0"),
    ];
    let mut xml: Xml = Writer::new_with_indent(out, b' '.into(), 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites")
        .with_attributes(totals)
        .write_inner_content(|xml| {
            let suite = xml
                .create_element("testsuite")
                .with_attributes(totals)
                .with_attribute(("skipped", &*skipped));
            suite
                .write_inner_content(|xml| cases(report, xml))
                .map(drop)
        })?;
    writeln!(xml.into_inner())
}

fn cases(report: &Report, xml: &mut Xml) -> io::Result<()> {
    // Some readers take a report with no test for a failure.
    if report.diagnostics.is_empty() {
        xml.create_element("testcase")
            .with_attributes([("name", "check"), ("classname", "kubeorder")])
            .write_empty()?;
    }
    let checkout = CiCheckout::find();
    for diagnostic in &report.diagnostics {
        case(diagnostic, &checkout, xml)?;
    }
    let mut lines: Vec<String> = coverage::groups(&report.coverage)
        .iter()
        .map(|group| group.line(usize::MAX))
        .collect();
    lines.push(report.summary());
    xml.create_element("system-out")
        .write_text_content(BytesText::new(&xml_safe(&lines.join("\n"))))
        .map(drop)
}

fn case(diagnostic: &Diagnostic, checkout: &CiCheckout, xml: &mut Xml) -> io::Result<()> {
    let Position { line, column } = diagnostic.location.on_disk().start();
    let file = xml_safe(&printable(&checkout.file(&diagnostic.location)));
    let message = xml_safe(&printable(&diagnostic.message));
    // Report viewers merge cases that have the same name, so the name includes the place.
    let name = format!(
        "{line}:{column}: {}[{}]: {message}",
        diagnostic.severity.name(),
        diagnostic.rule
    );
    let attributes = [
        ("name", &*name),
        ("classname", &file),
        ("file", &file),
        ("line", &line.to_string()),
    ];
    let case = xml
        .create_element("testcase")
        .with_attributes(attributes)
        .write_inner_content(|xml| {
            let outcome = match diagnostic.severity {
                Severity::Error => xml
                    .create_element("failure")
                    .with_attribute(("type", diagnostic.rule.name())),
                Severity::Warning | Severity::Note => xml.create_element("skipped"),
            };
            let text = xml_safe(&details::in_full(diagnostic, checkout));
            outcome
                .with_attribute(("message", &*message))
                .write_text_content(BytesText::new(&text))
                .map(drop)
        });
    case.map(drop)
}

/// Two characters are printable and yet barred from XML, even as references.
fn xml_safe(text: &str) -> String {
    text.replace('\u{fffe}', r"\u{fffe}")
        .replace('\u{ffff}', r"\u{ffff}")
}
