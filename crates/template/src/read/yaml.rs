//! YAML, with CloudFormation's short tags, and the aliases and merges that the AWS CLI resolves.

use std::collections::HashMap;

use granit_parser::{ErrorKind, Event, Marker, Parser, ScalarStyle, ScanError, StrInput, Tag};
use longhaul_core::text::nearest;

use super::mapping::insert;
use super::scalar;
use crate::node::{Map, Node, Value};
use crate::problem::{Place, Problem};
use crate::size::{MAX_BYTES, MAX_DEPTH, too_deep};

#[rustfmt::skip]
const SHORT_TAGS: [&str; 27] = [
    "And", "Base64", "Cidr", "Condition", "Contains", "EachMemberEquals", "EachMemberIn", "Equals",
    "FindInMap", "GetAZs", "GetAtt", "GetStackOutput", "If", "ImportValue", "Join", "Length", "Not",
    "Or", "Ref", "RefAll", "Select", "Split", "Sub", "ToJsonString", "Transform", "ValueOf",
    "ValueOfAll",
];

/// More values than a template of 1 MB holds.
const MOST_COPIED_VALUES: usize = 200_000;

const SYNTAX_FIX: &str =
    "Check the indentation here, and quote a value that holds `: ` or ` #` or starts with a symbol";

/// Text copied from a web page has these where it seems to have spaces.
const NO_BREAK_SPACE: char = '\u{a0}';

pub(super) fn read(text: &str, warnings: &mut Vec<Problem>) -> Result<Node, Problem> {
    // Like CloudFormation's libyaml-based reader, add no line feed to a block that ends the file.
    let options = granit_parser::options! { block_scalar_eof_without_line_feed: true };
    let parser = Parser::new_from_str_with_options(text, options);
    let mut reader =
        Reader { text, parser, anchors: HashMap::new(), copied: Copied::default(), warnings };
    let mut root = Node::default();
    loop {
        match reader.next()? {
            (Event::StreamEnd { .. }, _) => return Ok(root),
            (Event::DocumentStart { .. }, start) => {
                let (event, place) = reader.next()?;
                let document = reader.node(event, place, 0)?;
                if root.is_null() {
                    root = document;
                } else if !document.is_null() {
                    return Err(Problem::unreadable(
                        Some(start),
                        "A second YAML document starts here",
                        "Keep one template in a file",
                    ));
                }
            }
            _ => {}
        }
    }
}

struct Reader<'a> {
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Node>,
    copied: Copied,
    warnings: &'a mut Vec<Problem>,
}

/// What anchors and aliases have copied so far. A few lines of them can stand for gigabytes.
#[derive(Default)]
struct Copied {
    values: usize,
    bytes: usize,
}

impl Copied {
    fn copy(&mut self, node: &Node, place: Place) -> Result<Node, Problem> {
        self.bytes += node.size();
        let has_too_many = node.any(&mut |_| {
            self.values += 1;
            self.values > MOST_COPIED_VALUES
        });
        if has_too_many || self.bytes > MAX_BYTES {
            let limit = format!("{MOST_COPIED_VALUES} values or {} MiB", MAX_BYTES >> 20);
            let message = format!("Anchors and aliases copy more than the limit of {limit}");
            return Err(Problem::unreadable(Some(place), message, "Use fewer, or split the stack"));
        }
        Ok(Node { place: Some(place), ..node.clone() })
    }
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Place), Problem> {
        match self.parser.next() {
            Some(Ok((event, span))) => Ok((event, place(&span.start))),
            Some(Err(error)) => Err(explain(&error, self.text)),
            None => Err(Problem::unreadable(None, "Invalid YAML: the file ends early", SYNTAX_FIX)),
        }
    }

    fn node(&mut self, event: Event<'a>, place: Place, depth: usize) -> Result<Node, Problem> {
        let (value, anchor, tag) = match event {
            Event::Alias { anchor_id, .. } => return self.alias(anchor_id, place, depth),
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let is_plain = matches!(style, ScalarStyle::Plain { .. });
                (scalar_value(value.into_owned(), is_plain, tag.as_deref()), anchor_id, tag)
            }
            _ if depth >= MAX_DEPTH => return Err(too_deep(place)),
            Event::SequenceStart { anchor_id, tag, .. } => {
                (self.list(depth + 1 + usize::from(tag.is_some()))?, anchor_id, tag)
            }
            Event::MappingStart { anchor_id, tag, .. } => {
                (self.map(depth + 1 + usize::from(tag.is_some()))?, anchor_id, tag)
            }
            _ => (Value::Null, 0, None),
        };
        let mut node = Node { place: Some(place), ..value.into() };
        if let Some(tag) = tag {
            node = apply_tag(&tag, node)?;
        }
        if anchor != 0 {
            self.anchors.insert(anchor, self.copied.copy(&node, place)?);
        }
        Ok(node)
    }

    fn alias(&mut self, anchor: usize, place: Place, depth: usize) -> Result<Node, Problem> {
        let Some(node) = self.anchors.get(&anchor) else {
            return Err(Problem::unreadable(
                Some(place),
                "This alias is inside its own anchor",
                "Write the value out",
            ));
        };
        if depth + node.depth() > MAX_DEPTH {
            return Err(too_deep(place));
        }
        self.copied.copy(node, place)
    }

    fn list(&mut self, depth: usize) -> Result<Value, Problem> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd { .. }, _) => return Ok(Value::List(items)),
                (event, place) => items.push(self.node(event, place, depth)?),
            }
        }
    }

    fn map(&mut self, depth: usize) -> Result<Value, Problem> {
        let (mut map, mut merged) = (Map::new(), Vec::new());
        loop {
            let (event, place) = self.next()?;
            if matches!(event, Event::MappingEnd { .. }) {
                break;
            }
            let (key, bare_key) = self.key(event, place, depth)?;
            let (event, value_place) = self.next()?;
            let value = self.node(event, value_place, depth)?.value;
            let node = Node { value, place: Some(place), bare_key };
            if bare_key && key == "<<" {
                merged.push(node);
            } else {
                insert(&mut map, key, node, self.warnings);
            }
        }
        for source in merged.iter().flat_map(Node::one_or_many) {
            let Some(entries) = source.as_map() else {
                let fix = "Give it the alias of a mapping, or a list of them";
                return Err(Problem::unreadable(source.place, "`<<` merges only mappings", fix));
            };
            for (key, node) in entries {
                map.entry(key.clone()).or_insert_with(|| node.clone());
            }
        }
        Ok(Value::Map(Box::new(map)))
    }

    /// A key's text, and whether it must stay unquoted to keep its meaning.
    fn key(
        &mut self,
        event: Event<'a>,
        at: Place,
        depth: usize,
    ) -> Result<(String, bool), Problem> {
        if let Event::Scalar { value, style, anchor_id: 0, tag: None, .. } = event {
            let is_plain = matches!(style, ScalarStyle::Plain { .. });
            // As indentation it is valid YAML, in which the key belongs to another mapping.
            if is_plain && value.starts_with(NO_BREAK_SPACE) {
                return Err(no_break_space(at));
            }
            let is_bare = is_plain && scalar::may_not_be_text(&value);
            return Ok((value.into_owned(), is_bare));
        }
        let node = self.node(event, at, depth)?;
        let text = node.text().ok_or_else(|| {
            Problem::unreadable(
                Some(at),
                "A key is a mapping, a list or a function",
                "Make it a string; a value that starts with `{{` needs quotes",
            )
        })?;
        Ok((text.to_owned(), !matches!(node.value, Value::Text(_))))
    }
}

/// The parser says where it gave up, which for an invisible character may be the next line.
fn explain(error: &ScanError, text: &str) -> Problem {
    let at = place(error.marker());
    if matches!(error.kind(), ErrorKind::RecursionLimitExceeded) {
        return too_deep(at);
    }
    let lines = (1..=error.marker().line()).zip(text.lines());
    let mut fix = SYNTAX_FIX;
    for (number, line) in lines.skip(error.marker().line().saturating_sub(2)) {
        if let Some(column) = line.chars().position(|character| character == NO_BREAK_SPACE) {
            return no_break_space(Place::new(number, column + 1));
        } else if line.trim_start_matches(' ').starts_with('\t') {
            fix = "Indent with spaces, not tabs";
        } else if line.starts_with("```") {
            fix = "Remove the Markdown fence around the template";
        }
    }
    Problem::unreadable(Some(at), format!("Invalid YAML: {}", error.info()), fix)
}

fn no_break_space(at: Place) -> Problem {
    let message = "There is a no-break space here, which YAML does not take for a space";
    Problem::unreadable(Some(at), message, "Replace each U+00A0 with a space")
}

fn place(marker: &Marker) -> Place {
    Place::new(marker.line(), marker.col() + 1)
}

fn scalar_value(text: String, is_plain: bool, tag: Option<&Tag>) -> Value {
    let is_typed = match tag {
        Some(tag) => matches!(tag.core_suffix(), Some("int" | "float" | "bool" | "null")),
        None => is_plain,
    };
    if is_typed { scalar::resolve(text) } else { Value::Text(text) }
}

fn apply_tag(tag: &Tag, node: Node) -> Result<Node, Problem> {
    let written = tag.original();
    let name = written.strip_prefix('!').unwrap_or(&written);
    if name.is_empty() || tag.core_suffix().is_some() {
        return Ok(node);
    }
    let key = match name {
        "Ref" | "Condition" => name.to_owned(),
        _ if SHORT_TAGS.contains(&name) => format!("Fn::{name}"),
        _ => {
            let fix = match nearest(name, SHORT_TAGS) {
                Some(known) => format!("Write !{known}"),
                None => {
                    "Use a function's long form, or first run the tool that owns the tag".into()
                }
            };
            return Err(Problem::unreadable(node.place, format!("Unknown tag {written}"), fix));
        }
    };
    let place = node.place;
    // In JSON, the SAM transform understands only the list.
    let argument = match node.text().filter(|_| name == "GetAtt").and_then(|t| t.split_once('.')) {
        Some((resource, attribute)) => Node::list([resource.into(), attribute.into()]),
        None => node,
    };
    Ok(Node { place, ..Node::map([(key, Node { place, ..argument })]) })
}
