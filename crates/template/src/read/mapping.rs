//! Building a mapping, for both formats.

use crate::node::{Map, Node};
use crate::problem::{MOST_PROBLEMS, Problem};

/// Of a key that is repeated, CloudFormation keeps the last value.
pub(super) fn insert(map: &mut Map, key: String, node: Node, warnings: &mut Vec<Problem>) {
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
