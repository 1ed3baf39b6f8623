//! Evaluates intrinsic functions with no stack. What only a stack knows has to be given.

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::testing::subject::Place;

/// Conditions can name each other, and functions can multiply a value's size.
const MAX_STEPS: u32 = 200_000;
const MAX_DEPTH: u32 = 150;
const MAX_TEXT_BYTES: usize = 1024 * 1024;

pub struct Evaluator<'a> {
    template: &'a Value,
    given: &'a BTreeMap<String, String>,
    place: &'a Place,
    /// Parameters, resources, attributes and exports whose values are needed.
    pub missing: BTreeSet<String>,
    /// The first function that could not be evaluated.
    pub unsupported: Option<String>,
    steps: u32,
    depth: u32,
}

impl<'a> Evaluator<'a> {
    /// Every scalar of `template` must be a string.
    pub fn new(template: &'a Value, given: &'a BTreeMap<String, String>, place: &'a Place) -> Self {
        let missing = BTreeSet::new();
        Self { template, given, place, missing, unsupported: None, steps: 0, depth: 0 }
    }

    /// Null for `AWS::NoValue`, and for what is missing or unsupported.
    pub fn value(&mut self, node: &Value) -> Value {
        (self.steps, self.depth) = (self.steps + 1, self.depth + 1);
        let value = match (call(node), node) {
            _ if self.steps > MAX_STEPS || self.depth > MAX_DEPTH => {
                self.steps = MAX_STEPS;
                self.unsupported.get_or_insert("a value that is so large or circular".to_owned());
                Value::Null
            }
            (Some((name, argument)), _) => self.call(name, argument).unwrap_or_else(|| {
                if self.missing.is_empty() {
                    self.unsupported.get_or_insert(name.to_owned());
                }
                Value::Null
            }),
            (_, Value::Array(items)) => {
                items.iter().map(|it| self.value(it)).filter(|it| !it.is_null()).collect()
            }
            (_, Value::Object(map)) => {
                let entries = map.iter().map(|(key, it)| (key.clone(), self.value(it)));
                entries.filter(|(_, it)| !it.is_null()).collect()
            }
            _ => node.clone(),
        };
        self.depth -= 1;
        match value {
            Value::String(text) if text.contains("{{resolve:") => {
                self.ask(&text).unwrap_or_default()
            }
            value => value,
        }
    }

    /// The branch of any `Fn::If` that holds.
    pub fn chosen<'n>(&mut self, node: &'n Value) -> &'n Value {
        match call(node) {
            Some(("Fn::If", branches)) => match self.holds(&branches[0]) {
                Some(holds) => self.chosen(&branches[if holds { 1 } else { 2 }]),
                None => node,
            },
            _ => node,
        }
    }

    fn call(&mut self, name: &str, argument: &Value) -> Option<Value> {
        Some(match name {
            "Ref" => self.reference(argument.as_str()?)?,
            "Fn::GetAtt" if argument.is_string() => self.ask(argument.as_str()?)?,
            "Fn::GetAtt" => {
                let name = format!("{}.{}", argument[0].as_str()?, self.text(&argument[1])?);
                self.ask(&name)?
            }
            "Fn::ImportValue" => self.text(argument).and_then(|export| self.ask(&export))?,
            "Fn::If" => {
                let branch = if self.holds(&argument[0])? { 1 } else { 2 };
                self.value(&argument[branch])
            }
            "Fn::Sub" if argument.is_string() => {
                self.substitute(argument.as_str()?, &Value::Null)?
            }
            "Fn::Sub" => self.substitute(argument[0].as_str()?, &argument[1])?,
            "Fn::Join" => {
                let (separator, items) = (argument[0].as_str()?, self.list(&argument[1])?);
                let parts: Vec<_> = items.iter().map(Value::as_str).collect::<Option<_>>()?;
                let size: usize = parts.iter().map(|part| part.len() + separator.len()).sum();
                (size <= MAX_TEXT_BYTES).then(|| parts.join(separator))?.into()
            }
            "Fn::Split" => self.text(&argument[1])?.split(argument[0].as_str()?).collect(),
            "Fn::Select" => {
                let (index, items) = (self.text(&argument[0]), self.list(&argument[1]));
                items?.get(index?.parse::<usize>().ok()?)?.clone()
            }
            "Fn::FindInMap" => {
                let [map, first, second] = [0, 1, 2].map(|at| self.text(&argument[at]));
                let found = self.template["Mappings"][map?][first?].get(second?);
                self.value(found.or(argument[3].get("DefaultValue"))?)
            }
            "Fn::Base64" => BASE64_STANDARD.encode(self.text(argument)?).into(),
            "Fn::ToJsonString" => self.value(argument).to_string().into(),
            "Fn::Length" => self.list(argument)?.len().to_string().into(),
            "Fn::Equals" => (self.value(&argument[0]) == self.value(&argument[1])).into(),
            "Fn::Not" => (!self.holds(&argument[0])?).into(),
            "Fn::And" | "Fn::Or" => {
                let all: Vec<_> = argument.as_array()?.iter().map(|it| self.holds(it)).collect();
                let count = all.iter().filter(|holds| **holds == Some(true)).count();
                (if name == "Fn::And" { count == all.len() } else { count > 0 }).into()
            }
            _ => return None,
        })
    }

    /// `condition` is a name, `{Condition: name}` or a function.
    fn holds(&mut self, condition: &Value) -> Option<bool> {
        let name = condition.as_str().or(condition["Condition"].as_str());
        let conditions = &self.template["Conditions"];
        let holds = match name.map(|name| &conditions[name]) {
            Some(alias) if alias.get("Condition").is_some() => {
                self.value(&serde_json::json!({"Fn::Or": [alias]}))
            }
            named => self.value(named.unwrap_or(condition)),
        };
        holds
            .as_bool()
            .or(holds.as_str().map(|text| text == "true"))
            .filter(|_| self.missing.is_empty())
    }

    fn reference(&mut self, name: &str) -> Option<Value> {
        let declaration = &self.template["Parameters"][name];
        let kind = declaration["Type"].as_str().unwrap_or_default();
        // The default of such a parameter is only the name of its value.
        let default = declaration["Default"].as_str().filter(|_| !kind.starts_with("AWS::SSM::"));
        let known = match name {
            "AWS::NoValue" => return Some(Value::Null),
            "AWS::Region" => Some(self.place.region.as_str()),
            "AWS::Partition" => Some(self.place.partition()),
            "AWS::StackName" => Some(self.place.stack.as_str()),
            "AWS::URLSuffix" if self.place.partition() == "aws-cn" => Some("amazonaws.com.cn"),
            "AWS::URLSuffix" => Some("amazonaws.com"),
            _ => default,
        };
        let Some(text) = self.given.get(name).map(String::as_str).or(known) else {
            return self.ask(name);
        };
        Some(if kind.contains("List") {
            text.split(',').map(str::trim).collect()
        } else {
            text.into()
        })
    }

    fn substitute(&mut self, text: &str, own: &Value) -> Option<Value> {
        let mut parts = text.split("${");
        let mut result = parts.next()?.to_owned();
        let mut is_whole = true;
        for part in parts {
            if let Some(literal) = part.strip_prefix('!') {
                result += &format!("${{{literal}");
                continue;
            }
            let (name, rest) = part.split_once('}')?;
            let value = match own.get(name.trim()) {
                Some(value) => Some(self.value(value)),
                None => self.reference(name.trim()),
            };
            // The rest is still read, so that all that is missing is asked for at once.
            match value {
                Some(Value::String(value)) if result.len() <= MAX_TEXT_BYTES => result += &value,
                _ => is_whole = false,
            }
            result += rest;
        }
        is_whole.then(|| result.into())
    }

    fn ask(&mut self, name: &str) -> Option<Value> {
        let given = self.given.get(name).map(|value| value.as_str().into());
        self.missing.extend(given.is_none().then(|| name.to_owned()));
        given
    }

    pub fn text(&mut self, node: &Value) -> Option<String> {
        self.value(node).as_str().map(str::to_owned)
    }

    /// An attribute that is a list is given with commas.
    fn list(&mut self, node: &Value) -> Option<Vec<Value>> {
        match self.value(node) {
            Value::Array(items) => Some(items),
            other => Some(other.as_str()?.split(',').map(Value::from).collect()),
        }
    }
}

/// The name and the argument, if this is a call of an intrinsic function.
pub fn call(node: &Value) -> Option<(&str, &Value)> {
    let (name, argument) = node.as_object().filter(|map| map.len() == 1)?.iter().next()?;
    (name == "Ref" || name.starts_with("Fn::")).then_some((name, argument))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn evaluate(node: Value) -> (Value, Vec<String>, Option<String>) {
        let template = json!({
            "Parameters": {
                "Stage": {"Type": "String", "Default": "dev"},
                "Zones": {"Type": "CommaDelimitedList", "Default": "a, b"},
                "Image": {"Type": "AWS::SSM::Parameter::Value<String>", "Default": "/image"},
            },
            "Mappings": {"Sizes": {"dev": {"Db": "small"}}},
            "Conditions": {
                "IsProd": {"Fn::Equals": [{"Ref": "Stage"}, "prod"]},
                "IsDev": {"Fn::Not": [{"Condition": "IsProd"}]},
                "Loop": {"Condition": "Loop"},
            },
        });
        let given = BTreeMap::from([("Queue.Arn".to_owned(), "q".to_owned())]);
        let place = Place { region: "cn-north-1".into(), account: "1".into(), stack: "s".into() };
        let mut evaluator = Evaluator::new(&template, &given, &place);
        (evaluator.value(&node), evaluator.missing.into_iter().collect(), evaluator.unsupported)
    }

    #[test]
    fn functions_give_what_cloudformation_would() {
        let node = json!([
            {"Fn::Sub": ["${AWS::Partition}/${Queue.Arn}/${Own}/${!Kept}", {"Own": {"Ref": "Stage"}}]},
            {"Fn::If": ["IsDev", {"Fn::FindInMap": ["Sizes", {"Ref": "Stage"}, "Db"]}, {"Ref": "Gone"}]},
            {"Fn::If": ["IsProd", "x", {"Ref": "AWS::NoValue"}]},
            {"Fn::Join": ["-", {"Ref": "Zones"}]},
            {"Fn::Select": ["1", {"Fn::Split": [":", "a:b"]}]},
            {"Fn::Base64": "a"},
        ]);
        let expected = json!(["aws-cn/q/dev/${Kept}", "small", "a-b", "b", "YQ=="]);
        assert_eq!(evaluate(node), (expected, vec![], None));
    }

    #[test]
    fn all_that_only_a_stack_knows_is_asked_for() {
        let node = json!([{"Fn::Sub": "${Bucket}/${Db.Host}"}, {"Ref": "Image"}, {"Fn::ImportValue": "vpc"}]);
        assert_eq!(evaluate(node).1, ["Bucket", "Db.Host", "Image", "vpc"]);
    }

    #[test]
    fn an_unknown_function_or_a_circular_condition_is_refused() {
        assert_eq!(evaluate(json!({"Fn::GetAZs": ""})).2.as_deref(), Some("Fn::GetAZs"));
        assert!(evaluate(json!({"Fn::If": ["Loop", "a", "b"]})).2.unwrap().contains("circular"));
    }
}
