//! JSON, with the comments and trailing commas that editors allow.

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use jsonc_parser::errors::ParseErrorKind;
use jsonc_parser::{CollectOptions, ParseOptions};

use super::mapping::insert;
use crate::node::{Map, Node, Value};
use crate::problem::{Place, Problem};
use crate::size::{MAX_DEPTH, too_deep};

const DIALECT: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// Broken JSON is often valid YAML with another meaning, so it is never tried as both.
pub(super) fn looks_like_json(text: &str) -> bool {
    let text = text.trim_start();
    match text.strip_prefix('{') {
        Some(rest) => rest.trim_start().starts_with(['"', '/', '}']),
        None => text.starts_with("//") || text.starts_with("/*"),
    }
}

pub(super) fn read(text: &str, warnings: &mut Vec<Problem>) -> Result<Node, Problem> {
    let mut cursor = Cursor { text, offset: 0, line: 1, column: 1, warnings };
    match jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &DIALECT) {
        Ok(parsed) => parsed.value.map_or(Ok(Node::default()), |root| cursor.convert(root, 0)),
        Err(error) => {
            let place = cursor.advance_to(error.range().start);
            Err(match error.kind() {
                ParseErrorKind::NestingDepthExceeded => too_deep(place),
                kind => Problem::unreadable(
                    Some(place),
                    format!("Invalid JSON: {kind}"),
                    "Look for a missing or stray comma, quote or bracket here",
                ),
            })
        }
    }
}

/// Turns byte offsets into lines and columns. Offsets come in order, so one pass is enough.
struct Cursor<'a> {
    text: &'a str,
    offset: usize,
    line: usize,
    column: usize,
    warnings: &'a mut Vec<Problem>,
}

impl Cursor<'_> {
    fn advance_to(&mut self, offset: usize) -> Place {
        for character in self.text.get(self.offset..offset).unwrap_or_default().chars() {
            (self.line, self.column) =
                if character == '\n' { (self.line + 1, 1) } else { (self.line, self.column + 1) };
        }
        self.offset = offset;
        Place::new(self.line, self.column)
    }

    fn convert(&mut self, value: ast::Value<'_>, depth: usize) -> Result<Node, Problem> {
        let place = self.advance_to(value.start());
        let value = match value {
            ast::Value::NullKeyword(_) => Value::Null,
            ast::Value::BooleanLit(literal) => Value::Bool(literal.value),
            ast::Value::NumberLit(literal) => Value::Number(literal.value.to_owned()),
            ast::Value::StringLit(literal) => Value::Text(literal.value.into_owned()),
            ast::Value::Array(_) | ast::Value::Object(_) if depth == MAX_DEPTH => {
                return Err(too_deep(place));
            }
            ast::Value::Array(array) => {
                let items = array.elements.into_iter().map(|item| self.convert(item, depth + 1));
                Value::List(items.collect::<Result<_, _>>()?)
            }
            ast::Value::Object(object) => {
                let mut map = Map::with_capacity(object.properties.len());
                for property in object.properties {
                    let place = Some(self.advance_to(property.range.start));
                    let node = Node { place, ..self.convert(property.value, depth + 1)? };
                    insert(&mut map, property.name.into_string(), node, self.warnings);
                }
                Value::Map(Box::new(map))
            }
        };
        Ok(Node { place: Some(place), ..value.into() })
    }
}
