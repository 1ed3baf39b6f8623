//! A definition's expressions, which are JMESPath.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use jmespath::ast::Ast;
use jmespath::functions::{ArgumentType, CustomFunction, Signature};
use jmespath::{ErrorReason, JmespathError, Rcvar, Runtime, Variable};
use serde::Serialize;
use serde_json::Value;

use crate::text;

const MAX_BYTES: usize = 1024;
/// The library parses and evaluates by recursion, and only these characters take it deeper.
const OPERATORS: &str = "([{.|&!*<>=";
const MAX_OPERATORS: usize = 96;
/// `[@, @] | [@, @] | ...` doubles its input at each step, and would fill the function's memory.
const MAX_COPIES: usize = 256;
/// The library's slices overflow on a step near 2^31.
const MAX_STEP: u32 = 65_536;
/// Nested calls of `replace` multiply the length of their text.
const MAX_REPLACED_BYTES: usize = 64 * 1024;

/// For suggestions, since the library does not list its functions.
const FUNCTIONS: &str = "abs avg ceil contains ends_with floor join keys length map max max_by merge \
    min min_by not_null replace reverse sort sort_by starts_with sum to_array to_number to_string \
    type values";

/// JMESPath's own functions, and `replace(text, old, new)`, which makes one ARN from another.
static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let replace = |arguments: &[Rcvar], _: &mut jmespath::Context| {
        let [text, old, new] =
            [0, 1, 2].map(|at| arguments[at].as_string().map_or("", String::as_str));
        if text.len() + text.matches(old).count().saturating_mul(new.len()) > MAX_REPLACED_BYTES {
            let cause = format!("replace would give over {MAX_REPLACED_BYTES} bytes");
            return Err(JmespathError::new("", 0, ErrorReason::Parse(cause)));
        }
        Ok(Rcvar::new(Variable::String(text.replace(old, new))))
    };
    let signature = Signature::new(vec![ArgumentType::String; 3], None);
    let mut runtime = Runtime::new();
    runtime.register_builtin_functions();
    runtime
        .register_function("replace", Box::new(CustomFunction::new(signature, Box::new(replace))));
    runtime
});

/// What expressions are evaluated over.
#[derive(Clone, Default)]
pub(crate) struct Document(BTreeMap<String, Rcvar>);

impl Document {
    pub fn with(mut self, key: &str, value: &(impl Serialize + ?Sized)) -> Self {
        let value = Variable::from_serializable(value).unwrap_or(Variable::Null);
        self.0.insert(key.to_owned(), Rcvar::new(value));
        self
    }

    /// The error quotes none of the document. It continues a sentence that starts with the key.
    pub fn value(&self, expression: &str) -> Result<Value, String> {
        Ok(serde_json::to_value(self.search(expression)?).unwrap_or_default())
    }

    pub fn is_true(&self, expression: &str) -> Result<bool, String> {
        Ok(self.search(expression)?.is_truthy())
    }

    /// For people. `None` if it is false, empty or null, or cannot be evaluated.
    pub fn text(&self, expression: &str) -> Option<String> {
        let found = self.search(expression).ok().filter(|found| found.is_truthy())?;
        Some(found.as_string().cloned().unwrap_or_else(|| found.to_string()))
    }

    fn search(&self, expression: &str) -> Result<Rcvar, String> {
        let (ast, root) = (parse(expression)?, Rcvar::new(Variable::Object(self.0.clone())));
        jmespath::interpret(&root, &ast, &mut jmespath::Context::new(expression, &RUNTIME))
            .map_err(|error| format!("cannot be evaluated: {}", cause(&error)))
    }
}

fn parse(expression: &str) -> Result<Ast, String> {
    if expression.len() > MAX_BYTES {
        return Err(format!("is {} bytes long; the limit is {MAX_BYTES}", expression.len()));
    }
    if expression.matches(|it| OPERATORS.contains(it)).count() > MAX_OPERATORS {
        return Err(format!("has over {MAX_OPERATORS} of the characters {OPERATORS}; simplify it"));
    }
    let ast = jmespath::parse(expression).map_err(|error| {
        let (at, cause) = (error.offset + 1, cause(&error));
        format!(
            "is not JMESPath, at character {at}: {cause}; put text in single quotes and numbers \
             in backticks, and compare with =="
        )
    })?;
    if has_huge_step(&ast) {
        return Err(format!("has a slice whose step is over {MAX_STEP}"));
    }
    if copies(&ast) > MAX_COPIES {
        return Err(format!("may copy its input over {MAX_COPIES} times; select less"));
    }
    Ok(ast)
}

fn cause(error: &JmespathError) -> String {
    match &error.reason {
        ErrorReason::Parse(cause) => text::line(cause, 120),
        ErrorReason::Runtime(cause) => text::line(&cause.to_string(), 120),
    }
}

/// Checks an expression that may read these `roots`. The error continues a sentence.
pub(super) fn check(expression: &str, roots: &[&str]) -> Result<(), String> {
    let ast = parse(expression)?;
    if let Some(name) = unknown_function(&ast) {
        let fix = match text::nearest(name, FUNCTIONS.split(' ')) {
            Some(nearest) => format!("did you mean {nearest}?"),
            None => format!("use one of {}", FUNCTIONS.replace(' ', ", ")),
        };
        return Err(format!("calls {}, which JMESPath does not have; {fix}", text::line(name, 60)));
    }
    for Read { path, .. } in reads(&ast) {
        match &path[..] {
            [] => return Err(format!("reads everything; start from {}", roots.join(", "))),
            // JMESPath's literal is in backticks, but a member that is not there is null as well.
            [root] if root == "null" => {}
            [root, ..] if !roots.contains(&root.as_str()) => {
                let fix = match text::nearest(root, roots.iter().copied()) {
                    Some(nearest) => format!("did you mean {nearest}?"),
                    None => {
                        format!("start from {}, or put text in single quotes", roots.join(", "))
                    }
                };
                return Err(format!("reads {}, which is not there; {fix}", text::line(root, 60)));
            }
            [root] if root == "Start" || root == "Poll" => {
                return Err(format!("reads all of {root}, which is not kept; name a member of it"));
            }
            _ => {}
        }
    }
    Ok(())
}

/// The paths below `root` that these expressions read. A list's indexes are no part of a path.
pub(crate) fn paths_read<'a>(
    expressions: impl Iterator<Item = &'a str>,
    root: &str,
) -> Vec<Vec<String>> {
    let all =
        expressions.filter_map(|expression| parse(expression).ok()).flat_map(|ast| reads(&ast));
    all.filter_map(|Read { path, .. }| {
        let (first, below) = path.split_first()?;
        (first == root).then(|| below.to_vec())
    })
    .collect()
}

/// Only those parts of `value` that lie on or below these paths.
pub(crate) fn prune(value: &Value, paths: &[&[String]]) -> Value {
    match value {
        _ if paths.is_empty() => Value::Null,
        _ if paths.iter().any(|path| path.is_empty()) => value.clone(),
        Value::Array(items) => items.iter().map(|item| prune(item, paths)).collect(),
        Value::Object(members) => {
            let kept = members.iter().filter_map(|(key, member)| {
                let below = paths.iter().filter(|path| path[0] == *key).map(|path| &path[1..]);
                let below: Vec<_> = below.collect();
                (!below.is_empty()).then(|| (key.clone(), prune(member, &below)))
            });
            Value::Object(kept.collect())
        }
        _ => Value::Null,
    }
}

/// A member on this path that `value` lacks, and the one beside it that may have been meant.
pub(crate) fn near_miss<'a>(value: &'a Value, path: &'a [String]) -> Option<(&'a str, &'a str)> {
    let (name, below) = path.split_first()?;
    match value {
        Value::Array(items) => near_miss(items.first()?, path),
        Value::Object(members) => match members.get(name) {
            Some(member) => near_miss(member, below),
            None => Some((name, members.keys().find(|key| text::is_typo(name, key))?)),
        },
        _ => None,
    }
}

/// A part of its input that an expression depends on.
struct Read {
    path: Vec<String>,
    /// The result is that very part, so whatever follows reads only below it.
    is_result: bool,
}

fn reads(ast: &Ast) -> Vec<Read> {
    let only = |path, is_result| vec![Read { path, is_result }];
    let inputs = match ast {
        Ast::Field { name, .. } => return only(vec![name.clone()], true),
        Ast::Identity { .. } | Ast::Index { .. } => return only(Vec::new(), true),
        Ast::Slice { .. } => return only(Vec::new(), false),
        // A path passes through lists, so flattening one changes nothing.
        Ast::Flatten { node, .. } => return reads(node),
        Ast::Subexpr { lhs, rhs, .. } | Ast::Projection { lhs, rhs, .. } => {
            match (&reads(lhs)[..], reads(rhs)) {
                ([Read { path, is_result: true }], rest) if !rest.is_empty() => {
                    let below =
                        |read: Read| Read { path: [&path[..], &read.path].concat(), ..read };
                    return rest.into_iter().map(below).collect();
                }
                (left, _) => {
                    return left
                        .iter()
                        .map(|read| Read { path: read.path.clone(), is_result: false })
                        .collect();
                }
            }
        }
        Ast::Expref { .. } => Vec::new(),
        _ => children(ast),
    };
    inputs.into_iter().flat_map(reads).map(|read| Read { is_result: false, ..read }).collect()
}

/// At most how many times the result, or a value on the way to it, holds the input.
fn copies(ast: &Ast) -> usize {
    let each = children(ast).into_iter().map(copies);
    match ast {
        Ast::Literal { .. } => 1,
        Ast::Subexpr { .. } | Ast::Projection { .. } => each.fold(1, usize::saturating_mul),
        Ast::Function { name, .. } if name == "map" => each.fold(1, usize::saturating_mul),
        Ast::MultiList { .. } | Ast::MultiHash { .. } | Ast::Function { .. } => {
            each.fold(0, usize::saturating_add).max(1)
        }
        _ => each.max().unwrap_or(1),
    }
}

fn has_huge_step(ast: &Ast) -> bool {
    matches!(ast, Ast::Slice { step, .. } if step.unsigned_abs() > MAX_STEP)
        || children(ast).into_iter().any(has_huge_step)
}

fn unknown_function(ast: &Ast) -> Option<&str> {
    match ast {
        Ast::Function { name, .. } if RUNTIME.get_function(name).is_none() => Some(name),
        _ => children(ast).into_iter().find_map(unknown_function),
    }
}

fn children(ast: &Ast) -> Vec<&Ast> {
    match ast {
        Ast::Comparison { lhs, rhs, .. }
        | Ast::Projection { lhs, rhs, .. }
        | Ast::And { lhs, rhs, .. }
        | Ast::Or { lhs, rhs, .. }
        | Ast::Subexpr { lhs, rhs, .. }
        | Ast::Condition { predicate: lhs, then: rhs, .. } => vec![lhs, rhs],
        Ast::Expref { ast: node, .. }
        | Ast::Flatten { node, .. }
        | Ast::Not { node, .. }
        | Ast::ObjectValues { node, .. } => vec![node],
        Ast::Function { args: items, .. } | Ast::MultiList { elements: items, .. } => {
            items.iter().collect()
        }
        Ast::MultiHash { elements, .. } => elements.iter().map(|pair| &pair.value).collect(),
        Ast::Identity { .. }
        | Ast::Field { .. }
        | Ast::Index { .. }
        | Ast::Literal { .. }
        | Ast::Slice { .. } => Vec::new(),
    }
}
