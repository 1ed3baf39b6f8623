//! One map of settings, read key by key, with what is wrong collected on the side.

use std::cell::RefCell;

use serde_json::Value;

use super::{PROPERTY, Problem};
use crate::json::Object;
use crate::text;

/// Only the transform writes these keys, so no message suggests them.
pub(super) const GENERATED: [&str; 4] = ["Expanded", "Link", "Ready", "Relay"];

/// The error continues a sentence that starts with the value.
pub(super) type Parsed<T> = Result<T, String>;

#[derive(Clone, Copy)]
pub(super) struct Section<'a> {
    prefix: Option<&'static str>,
    values: Option<&'a Object>,
    problems: &'a RefCell<Vec<Problem>>,
}

impl<'a> Section<'a> {
    pub fn root(value: &'a Value, keys: &[&str], problems: &'a RefCell<Vec<Problem>>) -> Self {
        Self { prefix: None, values: None, problems }.open(None, Some(value), keys)
    }

    pub fn section(&self, key: &'static str, keys: &[&str]) -> Self {
        self.open(Some(key), self.raw(key), keys)
    }

    fn open(&self, prefix: Option<&'static str>, value: Option<&'a Value>, keys: &[&str]) -> Self {
        let section = Self { prefix, values: value.and_then(Value::as_object), ..*self };
        if let Some(value) = value.filter(|value| !value.is_object() && !value.is_null()) {
            let message = format!("{} is not a map; its keys are {}", show(value), listed(keys));
            self.report(prefix.unwrap_or(PROPERTY), message);
        }
        for key in section.values.into_iter().flat_map(Object::keys) {
            if !keys.contains(&key.as_str()) {
                let key = text::line(key, 60);
                section.report(&key, format!("unknown; {}", suggest(&key, keys)));
            }
        }
        section
    }

    /// The same values, with their problems going elsewhere.
    pub fn reporting_to(&self, problems: &'a RefCell<Vec<Problem>>) -> Self {
        Self { problems, ..*self }
    }

    pub fn is_present(&self) -> bool {
        self.values.is_some_and(|values| !values.is_empty())
    }

    pub fn raw(&self, key: &str) -> Option<&'a Value> {
        self.values?.get(key).filter(|value| !value.is_null())
    }

    pub fn has(&self, key: &str) -> bool {
        self.raw(key).is_some()
    }

    /// CloudFormation sends every scalar as a string, so every scalar is read from its text.
    pub fn scalar<T>(&self, key: &str, parse: impl FnOnce(&str) -> Parsed<T>) -> Option<T> {
        let value = self.raw(key)?;
        scalar_text(value)
            .ok_or_else(|| "is not a single value".to_owned())
            .and_then(|text| parse(text.trim()))
            .map_err(|fault| self.report(key, format!("{} {fault}", show(value))))
            .ok()
    }

    pub fn required<T>(&self, key: &str, parse: impl FnOnce(&str) -> Parsed<T>) -> Option<T> {
        if !self.has(key) {
            self.report(key, "missing; add it".to_owned());
        }
        self.scalar(key, parse)
    }

    /// A list of names; one name alone is a list of one.
    pub fn names(&self, key: &str) -> Vec<String> {
        let Some(value) = self.raw(key) else { return Vec::new() };
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        let name = |item| Some(scalar_text(item)?.trim().to_owned()).filter(|n| !n.is_empty());
        items.iter().map(name).collect::<Option<_>>().unwrap_or_else(|| {
            self.report(key, format!("{} is not a list of names, such as [Engine]", show(value)));
            Vec::new()
        })
    }

    pub fn report(&self, key: &str, message: String) {
        let path = self.prefix.map_or_else(|| key.to_owned(), |prefix| format!("{prefix}.{key}"));
        self.problems.borrow_mut().push(Problem { path, message });
    }
}

fn scalar_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// Maps and lists are not quoted, as they may hold anything.
fn show(value: &Value) -> String {
    match scalar_text(value) {
        Some(scalar) if scalar.contains("://") => "a URL".to_owned(),
        Some(scalar) => format!("\"{}\"", text::line(&scalar, 120)),
        None if value.is_array() => "a list".to_owned(),
        None => "a map".to_owned(),
    }
}

fn suggest(unknown: &str, keys: &[&str]) -> String {
    match text::nearest(unknown, keys.iter().copied()) {
        Some(key) => format!("did you mean {key}?"),
        None => format!("the settings here are {}", listed(keys)),
    }
}

fn listed(keys: &[&str]) -> String {
    let for_people = keys.iter().filter(|key| !GENERATED.contains(key));
    for_people.copied().collect::<Vec<_>>().join(", ")
}
