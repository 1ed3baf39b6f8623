//! From the bytes of a file to a tree.

mod encoding;
mod json;
pub(crate) mod scalar;
mod yaml;

use crate::node::{Map, Node};
use crate::problem::MOST_PROBLEMS;
use crate::{Format, MAX_BYTES, Place, Problem};

/// Real templates stay under 30 levels. The bound is what makes recursion over a tree safe.
pub(crate) const MAX_DEPTH: usize = 100;

pub(crate) fn read(bytes: &[u8], warnings: &mut Vec<Problem>) -> Result<(Node, Format), Problem> {
    if bytes.len() > MAX_BYTES {
        return Err(too_large(None, "The template is"));
    }
    let text = encoding::decode(bytes)?;
    let (root, format) = if json::looks_like_json(&text) {
        (json::read(&text, warnings)?, Format::Json)
    } else {
        (yaml::read(&text, warnings)?, Format::Yaml)
    };
    check_shape(&root)?;
    Ok((root, format))
}

/// Refuses what is plainly another kind of file. CloudFormation judges the rest.
fn check_shape(root: &Node) -> Result<(), Problem> {
    let fix = "Pass a CloudFormation template: a JSON or YAML mapping with a Resources section";
    if root.is_null() {
        return Err(Problem::unreadable(None, "The template is empty", fix));
    }
    match root.get("Resources") {
        Some(resources) if resources.as_map().is_some() => Ok(()),
        Some(resources) => Err(Problem::unreadable(
            resources.place,
            "Resources is not a mapping",
            "Indent each resource under Resources, as `LogicalId: {Type: ...}`",
        )),
        // The one top-level key of a template that is included whole.
        None if root.get("Fn::Transform").is_some() => Ok(()),
        None => Err(Problem::unreadable(root.place, "There is no Resources section", fix)),
    }
}

/// Of a key that is repeated, CloudFormation keeps the last value.
fn insert(map: &mut Map, key: String, node: Node, warnings: &mut Vec<Problem>) {
    if let Some(earlier) = map.get(&key).filter(|_| warnings.len() <= MOST_PROBLEMS) {
        let [first, last] = [earlier, &node].map(|node| node.place.map_or(0, |place| place.line));
        warnings.push(Problem::warning(
            "repeated-key",
            node.place,
            format!("The key {key:?} on line {first} is ignored, because line {last} repeats it"),
            "Remove or rename one of the two",
        ));
    }
    map.insert(key, node);
}

pub(crate) fn too_large(place: Option<Place>, subject: &str) -> Problem {
    Problem::unreadable(
        place,
        format!("{subject} over the size limit of {} MiB", MAX_BYTES >> 20),
        "CloudFormation takes 1 MB at most: split it into several stacks",
    )
}

fn too_deep(place: Place) -> Problem {
    Problem::unreadable(
        Some(place),
        format!("The nesting is deeper than the limit of {MAX_DEPTH} levels"),
        "Flatten the value, or pass it as a string",
    )
}
