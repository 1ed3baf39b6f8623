//! What release 0.1.0 made of the templates in `tests/released/inputs`.
//!
//! Deployed stacks hold these logical IDs and orders, so the files are never written again.

use std::fs;
use std::path::Path;

use longhaul_template::Template;

use crate::support::salted;

#[test]
fn templates_expand_as_they_did_in_the_first_release() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released");
    let expansions: Vec<_> = folder.join("expanded").read_dir().unwrap().flatten().collect();
    assert_eq!(expansions.len(), 12);
    for expected in expansions {
        let input = folder.join("inputs").join(expected.file_name());
        let template = Template::parse(fs::read(&input).unwrap()).unwrap();
        let format = template.format();
        let expanded = template.expand(&salted("released")).unwrap().template.render(format);
        assert_eq!(expanded, fs::read_to_string(expected.path()).unwrap(), "{}", input.display());
    }
}
