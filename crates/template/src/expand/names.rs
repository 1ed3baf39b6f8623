//! Logical IDs for the added resources.

use std::collections::HashSet;

use crate::fingerprint::digest;
use crate::node::Node;

const LONGEST_ID: usize = 255;

pub(super) struct Names {
    taken: HashSet<String>,
}

impl Names {
    pub fn new(root: &Node) -> Self {
        let declared = root.section("Resources").chain(root.section("Parameters"));
        let mut taken: HashSet<_> = declared.map(|(name, _)| name.to_owned()).collect();
        // A variable of an `Fn::Sub` would hide a new resource of the same name.
        root.any(&mut |node| {
            if let Some([_, own]) = node.argument_of("Fn::Sub").and_then(Node::as_list) {
                let names = own.entries().filter_map(|(name, _)| name.split('.').next());
                taken.extend(names.map(str::to_owned));
            }
            false
        });
        Self { taken }
    }

    /// `id` and `suffix` joined. If that is taken or too long, a hash of `id` stands between them.
    pub fn unique_id(&mut self, id: &str, suffix: &str) -> String {
        let (mut name, mut attempt) = (format!("{id}{suffix}"), 0);
        while name.len() > LONGEST_ID || self.taken.contains(&name) {
            let mark =
                hex::encode_upper(&digest(&Node::list([id.into(), Node::number(attempt)]))[..4]);
            let room = id.floor_char_boundary(LONGEST_ID - mark.len() - suffix.len());
            name = format!("{}{mark}{suffix}", &id[..room]);
            attempt += 1;
        }
        self.taken.insert(name.clone());
        name
    }
}
