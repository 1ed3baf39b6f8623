//! What an unquoted YAML scalar stands for.

use crate::node::{Value, yaml_bool};

pub(crate) fn resolve(text: String) -> Value {
    match text.as_str() {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" => Value::Bool(true),
        "false" => Value::Bool(false),
        _ if is_plain_number(&text) => Value::Number(text),
        _ if may_not_be_text(&text) => Value::Bare(text),
        _ => Value::Text(text),
    }
}

/// A number that every reader of YAML or JSON prints back with the same digits.
pub(crate) fn is_plain_number(text: &str) -> bool {
    if text.contains('.') {
        text.parse::<f64>().is_ok_and(|number| format!("{number:?}") == text && !text.contains('e'))
    } else {
        text.parse::<i64>().is_ok_and(|number| number.to_string() == text)
    }
}

/// Whether some reader of YAML 1.1 or 1.2 might take this for anything but a string. It errs on
/// the side of yes, which costs no more than a pair of quotes.
pub(crate) fn may_not_be_text(text: &str) -> bool {
    let unsigned = text.trim_start_matches(['+', '-']);
    let is_numeric = unsigned.starts_with(|first: char| first.is_ascii_digit() || first == '.')
        && unsigned.chars().all(|c| c.is_ascii_hexdigit() || "_.:+- xXoOtTZ".contains(c));
    is_numeric
        || yaml_bool(text).is_some()
        || matches!(text, "" | "~" | "null" | "Null" | "NULL" | "y" | "Y" | "n" | "N" | "=" | "<<")
        || [".inf", ".nan"].iter().any(|word| unsigned.eq_ignore_ascii_case(word))
}

/// Whether YAML 1.1 reads this as a number that prints differently: `1.10`, `0755`, `0x1F`, `12:30`.
pub(crate) fn loses_digits(text: &str) -> bool {
    let unsigned = text.trim_start_matches(['+', '-']);
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let is_decimal = match unsigned.replace('_', "").split_once('.') {
        Some((whole, fraction)) => is_digits(whole) && is_digits(fraction),
        None => is_digits(&unsigned.replace('_', "")),
    };
    let is_base_sixty = unsigned.split_once(':').is_some_and(|(first, rest)| {
        is_digits(first)
            && !first.starts_with('0')
            && rest.split(':').all(|part| part.len() <= 2 && part.parse().is_ok_and(|n: u8| n < 60))
    });
    (is_decimal || is_base_sixty || unsigned.starts_with("0x")) && !is_plain_number(text)
}
