//! Cuts a file's text into its objects, each with its comments, and puts some of them together in a
//! new order.

use std::borrow::Cow;
use std::ops::Range;

use super::Obstacle;
use crate::base::source::{Source, Span, indent};
use crate::kube::manifest::{Content, File, Object};
use crate::yaml;

pub struct Documents<'a> {
    file: &'a File,
    is_json: bool,
    /// The documents that hold objects. Each starts with its `---`, if it has one.
    top_level: TextParts<'a>,
    /// For each object, its document and its place among that document's objects.
    objects: Vec<(usize, usize)>,
    /// For each document that is a list, its items.
    lists: Vec<Option<TextParts<'a>>>,
}

/// Parts that can trade places, and the text around them.
struct TextParts<'a> {
    head: &'a str,
    /// Where each part is in the file's text.
    ranges: Vec<Range<usize>>,
    /// What goes between two parts. Empty where each part is whole lines.
    separator: &'a str,
    tail: &'a str,
}

impl<'a> Documents<'a> {
    pub fn of(file: &'a File) -> Result<Self, Obstacle> {
        let source = &file.source;
        let text = source.text.as_str();
        let groups: Vec<&[Object]> = file
            .objects
            .chunk_by(|a, b| a.document == b.document)
            .collect();
        if file
            .documents
            .iter()
            .filter(|document| document.content != Content::Empty)
            .count()
            != groups.len()
        {
            return Err(Obstacle::ForeignDocument);
        }
        let is_json = yaml::looks_like_json(text) && !text.contains("\n---");
        let spans: Vec<Span> = groups.iter().map(|group| group[0].document).collect();
        let top_level = if is_json {
            json_documents(source, &spans)
        } else {
            yaml_documents(source, &spans)
        };
        let mut lists = Vec::new();
        for (group, range) in groups.iter().zip(&top_level.ranges) {
            if group.len() > 1 {
                let list = items(source, group, range.clone()).ok_or(Obstacle::InseparableItems)?;
                lists.push(Some(list));
            } else {
                lists.push(None);
            }
        }
        let mut objects = Vec::new();
        for (document, group) in groups.iter().enumerate() {
            objects.extend((0..group.len()).map(|item| (document, item)));
        }
        Ok(Self {
            file,
            is_json,
            top_level,
            objects,
            lists,
        })
    }

    /// The text of a file with these objects. Only the original keeps the comments that belong to
    /// no object.
    pub fn text(&self, objects: &[usize], is_original: bool) -> String {
        let whole = &self.file.source.text;
        let newline = self.file.source.newline();
        let places: Vec<(usize, usize)> =
            objects.iter().map(|&object| self.objects[object]).collect();
        let mut text = if is_original { self.top_level.head } else { "" }.to_owned();
        let opens_with_separator = has_separator(&whole[self.top_level.ranges[0].clone()]);
        for (position, run) in places.chunk_by(|a, b| a.0 == b.0).enumerate() {
            let part: Cow<str> = match &self.lists[run[0].0] {
                Some(list) => list
                    .join(whole, run.iter().map(|(_, item)| *item), newline)
                    .into(),
                None => whole[self.top_level.ranges[run[0].0].clone()].into(),
            };
            if self.is_json {
                if position > 0 {
                    text += self.top_level.separator;
                }
                text += &part;
                continue;
            }
            if !has_separator(&part) && (position > 0 || opens_with_separator) {
                text = text + "---" + newline;
            }
            let bare = part
                .strip_prefix("---")
                .and_then(|rest| rest.strip_prefix(newline));
            text += match bare {
                Some(bare) if position == 0 && !opens_with_separator => bare,
                _ => &part,
            };
            end_line(&mut text, newline);
        }
        if is_original || self.is_json {
            text += self.top_level.tail;
        }
        text
    }
}

impl TextParts<'_> {
    fn join(&self, whole: &str, parts: impl Iterator<Item = usize>, newline: &str) -> String {
        let mut text = self.head.to_owned();
        for (position, part) in parts.enumerate() {
            if position > 0 {
                text += self.separator;
            }
            text += &whole[self.ranges[part].clone()];
            if self.separator.is_empty() {
                end_line(&mut text, newline);
            }
        }
        text + self.tail
    }
}

fn end_line(text: &mut String, newline: &str) {
    if !text.ends_with('\n') {
        *text += newline;
    }
}

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with('#')
}

fn is_blank(line: &str) -> bool {
    line.trim().is_empty()
}

fn has_separator(part: &str) -> bool {
    part.lines()
        .find(|line| !is_comment(line) && !is_blank(line))
        .is_some_and(|line| line.starts_with("---"))
}

/// The total length of the lines up to the first that does not fit.
fn length_of<'t>(lines: impl Iterator<Item = &'t str>, fits: impl Fn(&str) -> bool) -> usize {
    lines.take_while(|line| fits(line)).map(str::len).sum()
}

fn lines(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split_inclusive('\n')
}

fn json_documents<'a>(source: &'a Source, spans: &[Span]) -> TextParts<'a> {
    let mut ranges = Vec::new();
    for &span in spans {
        let text = source.slice(span);
        let start = span.start as usize;
        ranges.push(start + text.len() - text.trim_start().len()..start + text.trim_end().len());
    }
    let start = ranges.first().map_or(0, |range| range.start);
    let end = ranges.last().map_or(0, |range| range.end);
    TextParts {
        head: &source.text[..start],
        ranges,
        separator: source.newline(),
        tail: &source.text[end..],
    }
}

fn yaml_documents<'a>(source: &'a Source, spans: &[Span]) -> TextParts<'a> {
    let text = source.text.as_str();
    let mut cuts = vec![header_length(
        source,
        spans.first().copied().unwrap_or_default(),
    )];
    for (position, span) in spans.iter().enumerate() {
        // Comments that stand apart, right above a `---`, are about what follows it.
        let own = source.slice(*span);
        let comments = length_of(lines(own).rev(), |line| line.starts_with('#'));
        let stand_apart = lines(&own[..own.len() - comments])
            .next_back()
            .is_some_and(is_blank);
        cuts.push(
            span.end as usize
                - if stand_apart && position + 1 < spans.len() {
                    comments
                } else {
                    0
                },
        );
    }
    let ranges = cuts.windows(2).map(|pair| pair[0]..pair[1]).collect();
    TextParts {
        head: &text[..cuts[0]],
        ranges,
        separator: "",
        tail: &text[cuts[cuts.len() - 1]..],
    }
}

/// The length of the text that is about the whole file, such as a licence. That is everything above
/// the first object's `---`, or else the opening comments if a blank line follows them.
fn header_length(source: &Source, first: Span) -> usize {
    if first.start > 0 {
        return source.line_span(source.line_index(first.start - 1)).start as usize;
    }
    let comments = length_of(lines(&source.text), is_comment);
    let blanks = length_of(lines(&source.text[comments..]), is_blank);
    if blanks > 0 { comments + blanks } else { 0 }
}

fn items<'a>(
    source: &'a Source,
    items: &[Object],
    document: Range<usize>,
) -> Option<TextParts<'a>> {
    let text = source.text.as_str();
    let spans: Vec<Range<usize>> = items.iter().map(|item| item.root.span.range()).collect();
    let is_flow = text.get(..spans[0].start)?.trim_end().ends_with('[');
    let (ranges, separator) = if is_flow {
        for pair in spans.windows(2) {
            if text.get(pair[0].end..pair[1].start)?.trim() != "," {
                return None;
            }
        }
        let separator = text.get(spans[0].end..spans[1].start)?;
        (spans, separator)
    } else {
        (block_items(source, &spans, document.end)?, "")
    };
    let head = text.get(document.start..ranges[0].start)?;
    let tail = text.get(ranges.last()?.end..document.end)?;
    Some(TextParts {
        head,
        ranges,
        separator,
        tail,
    })
}

/// Each item's lines, from the comments above its dash.
fn block_items(source: &Source, items: &[Range<usize>], end: usize) -> Option<Vec<Range<usize>>> {
    let text = source.text.as_str();
    let mut cuts = Vec::new();
    for item in items {
        cuts.push(dash_line(source, item)?.start as usize);
    }
    let last = dash_line(source, items.last()?)?;
    let depth = indent(source.slice(last));
    let below = lines(text.get(last.end as usize..end)?);
    let rest_of_last = length_of(below, |line| {
        is_blank(line) || is_comment(line) || indent(line) > depth
    });
    cuts.push(last.end as usize + rest_of_last);
    for cut in &mut cuts {
        *cut -= length_of(lines(&text[..*cut]).rev(), |line| {
            is_comment(line) && indent(line) <= depth
        });
    }
    if !cuts.is_sorted_by(|a, b| a < b) {
        return None;
    }
    Some(cuts.windows(2).map(|pair| pair[0]..pair[1]).collect())
}

/// The line that has the dash of a list's item.
fn dash_line(source: &Source, item: &Range<usize>) -> Option<Span> {
    let mut upwards = (0..=source.line_index(item.start as u32))
        .rev()
        .map(|line| source.line_span(line));
    upwards.find(|line| source.slice(*line).trim_start().starts_with('-'))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `A`, `B` and `C` stand for objects.
    fn rearranged(text: &str, order: &[usize], is_original: bool) -> String {
        let pairs = ["A", "B", "C"].map(|name| {
            (
                name,
                format!("{{\"apiVersion\": \"v1\", \"kind\": \"{name}\"}}"),
            )
        });
        let text = pairs.iter().fold(text.to_owned(), |text, (name, object)| {
            text.replace(name, object)
        });
        let file = File::read(Source::new("a.yaml", text));
        let text = Documents::of(&file).unwrap().text(order, is_original);
        pairs
            .iter()
            .fold(text, |text, (name, object)| text.replace(object, name))
    }

    #[test]
    fn comments_go_with_their_objects() {
        for (before, after) in [
            ("# a\nA\n---\n# b\nB", "# b\nB\n---\n# a\nA\n"),
            (
                "# licence\n\n# a\nA\n--- # b\nB\n",
                "# licence\n\n--- # b\nB\n---\n# a\nA\n",
            ),
            (
                "# top\n---\nA\n\n# b\n---\nB\n---\n# end\n",
                "# top\n# b\n---\nB\n---\nA\n\n---\n# end\n",
            ),
            (
                "---\r\nA\r\n---\r\n# b\r\n---\r\nB",
                "---\r\n# b\r\n---\r\nB\r\n---\r\nA\r\n",
            ),
            ("A\nB\n", "B\nA\n"),
            (
                "kind: List\nitems:\n# a\n- A\n# b\n-\n  B # here\n# version\napiVersion: v1\n",
                "kind: List\nitems:\n# b\n-\n  B # here\n# a\n- A\n# version\napiVersion: v1\n",
            ),
            (
                "apiVersion: v1\nkind: List\nitems: [\n A,\n B]",
                "apiVersion: v1\nkind: List\nitems: [\n B,\n A]\n",
            ),
        ] {
            assert_eq!(rearranged(before, &[1, 0], true), after);
        }
    }

    #[test]
    fn an_item_that_leaves_its_list_takes_a_list_along() {
        let list = "# top\n\napiVersion: v1\nkind: List\nitems:\n  - A\n  - B\n  - C\n";
        assert_eq!(
            rearranged(list, &[1], false),
            "apiVersion: v1\nkind: List\nitems:\n  - B\n"
        );
        assert_eq!(rearranged(list, &[0, 2], true), list.replace("  - B\n", ""));
    }
}
