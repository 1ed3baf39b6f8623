//! The built-in recipes, as the core reads and runs them.

use std::fs;

use longhaul_core::job::{Recipe, recipe_names};
use longhaul_core::settings::Settings;
use serde_json::json;

const ROLE: &str = "arn:aws:iam::111122223333:role/job";

#[test]
fn every_file_is_a_recipe() {
    let folder = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/recipes")).unwrap();
    let mut files: Vec<_> =
        folder.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    let mut listed: Vec<_> = recipe_names().map(|name| name.replace(':', "-") + ".json").collect();
    files.sort();
    listed.sort();
    assert_eq!(files, listed);
}

#[test]
fn every_recipe_is_a_valid_definition() {
    for name in recipe_names() {
        for job in [json!(name), Recipe::named(name).unwrap().job] {
            let errors = Settings::parse(&json!({"Job": job, "Role": ROLE})).errors;
            assert!(errors.is_empty(), "{name}: {errors:?}");
        }
    }
}
