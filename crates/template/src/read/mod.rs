//! From the bytes of a file to a tree.

mod encoding;
mod json;
mod mapping;
pub(crate) mod scalar;
mod yaml;

use crate::node::Node;
use crate::options::Format;
use crate::problem::Problem;
use crate::size::{MAX_BYTES, too_large};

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
