//! What can be known of a value before CloudFormation evaluates it.

use std::collections::BTreeMap;

use crate::node::{Node, Value};
use crate::references::{free_variables, is_placeholder, references};

/// No setting is near this long, and without a bound nested calls could multiply a value's size.
const LONGEST_COMPUTED: usize = 4096;

#[derive(Clone, Copy)]
pub(crate) struct KnownValues<'a> {
    root: &'a Node,
    /// `None` treats every parameter as unknown, even one with a default.
    given: Option<&'a BTreeMap<String, String>>,
}

impl<'a> KnownValues<'a> {
    pub fn new(root: &'a Node, given: &'a BTreeMap<String, String>) -> Self {
        Self { root, given: Some(given) }
    }

    /// Only what holds in every deployment of the template.
    pub fn constants(root: &'a Node) -> Self {
        Self { root, given: None }
    }

    /// The value given for a parameter, or else its default. Lists are joined by commas.
    pub fn parameter(&self, name: &str) -> Option<String> {
        let declaration = self.root.at(&["Parameters", name])?;
        if hidden_kind(declaration).is_some() {
            return None;
        }
        let value = match self.given?.get(name) {
            Some(value) if is_placeholder(value) => return None,
            Some(value) => value,
            None => declaration.get("Default")?.scalar()?,
        };
        Some(if is_list(declaration) {
            value.split(',').map(str::trim).collect::<Vec<_>>().join(",")
        } else {
            value.to_owned()
        })
    }

    /// Whether `node` is computed from a parameter that a change set does not know yet.
    pub fn reads_placeholder(&self, node: &Node) -> bool {
        let mut given = references(node).into_iter().filter_map(|read| self.given?.get(read.name));
        given.any(|value| is_placeholder(value))
    }

    /// Evaluates the functions in `node` whose results are known, and leaves the others. Returns
    /// `None` for `AWS::NoValue`. `conditions` gives the values to assume for `Fn::If`.
    pub fn resolve(&self, node: &Node, conditions: &[(&str, bool)]) -> Option<Node> {
        if node.is_no_value() {
            return None;
        }
        if let Some([name, yes, no]) = node.argument_of("Fn::If").and_then(Node::as_list)
            && let Some((_, holds)) =
                conditions.iter().find(|(known, _)| name.text() == Some(known))
        {
            return self.resolve(if *holds { yes } else { no }, conditions);
        }
        let value = match (node.call(), &node.value) {
            (Some((function, argument)), _) => self
                .resolve(argument, conditions)
                .and_then(|argument| self.evaluate(function, &argument))
                .unwrap_or_else(|| node.value.clone()),
            (None, Value::List(items)) => Value::List(
                items.iter().filter_map(|item| self.resolve(item, conditions)).collect(),
            ),
            (None, Value::Map(_)) => {
                let entries = node.entries();
                Node::map(entries.filter_map(|(k, v)| Some((k, self.resolve(v, conditions)?))))
                    .value
            }
            (None, scalar) => scalar.clone(),
        };
        Some(Node { value, ..*node })
    }

    fn evaluate(&self, function: &str, argument: &Node) -> Option<Value> {
        let text = match (function, argument.one_or_many()) {
            ("Ref", [name]) => {
                let value =
                    self.parameter(name.text()?).filter(|text| text.len() <= LONGEST_COMPUTED)?;
                if is_list(self.root.at(&["Parameters", name.text()?])?) {
                    return Some(Node::list(value.split(',').map(Node::from)).value);
                }
                value
            }
            ("Fn::FindInMap", [map, first, second, ..]) => {
                let found =
                    self.root.at(&["Mappings", map.text()?, first.text()?, second.text()?])?;
                return (found.size() <= LONGEST_COMPUTED).then(|| found.value.clone());
            }
            ("Fn::Select", [index, items]) => {
                return Some(
                    items.as_list()?.get(index.text()?.parse::<usize>().ok()?)?.value.clone(),
                );
            }
            ("Fn::Join", [separator, items]) => {
                let (separator, items) = (separator.text()?, items.as_list()?);
                if separator.len() * items.len() > LONGEST_COMPUTED {
                    return None;
                }
                items.iter().map(Node::scalar).collect::<Option<Vec<_>>>()?.join(separator)
            }
            ("Fn::Sub", [text, own @ ..]) => self.substitute(text.text()?, own.first())?,
            _ => return None,
        };
        (text.len() <= LONGEST_COMPUTED).then_some(Value::Text(text))
    }

    fn substitute(&self, text: &str, own: Option<&Node>) -> Option<String> {
        let (mut result, mut copied) = (String::new(), 0);
        for variable in free_variables(text, None) {
            let name = &text[variable.clone()];
            result.push_str(text[copied..variable.start].trim_end().strip_suffix("${")?);
            match own.and_then(|own| own.get(name)) {
                Some(value) => result.push_str(value.scalar()?),
                None => result.push_str(&self.parameter(name)?),
            }
            copied = variable.end + text[variable.end..].find('}')? + 1;
            if result.len() > LONGEST_COMPUTED {
                return None;
            }
        }
        Some((result + &text[copied..]).replace("${!", "${"))
    }
}

/// `NoEcho` or `SSM`, for a parameter whose value the transform must not use. A secret is ignored
/// even when it is given, because its hash in a logical ID would let anyone test guesses.
pub(crate) fn hidden_kind(declaration: &Node) -> Option<&'static str> {
    let text = |key| declaration.get(key).and_then(Node::scalar).unwrap_or_default();
    if text("NoEcho").trim().eq_ignore_ascii_case("true") {
        Some("NoEcho")
    } else if text("Type").starts_with("AWS::SSM::Parameter::Value") {
        Some("SSM")
    } else {
        None
    }
}

fn is_list(declaration: &Node) -> bool {
    let kind = declaration.get("Type").and_then(Node::text).unwrap_or_default();
    kind == "CommaDelimitedList" || kind.starts_with("List<")
}
