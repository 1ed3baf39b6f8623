//! What each release made of the templates in `tests/released`. Those of 0.1.0 are in `inputs`.
//!
//! Deployed stacks hold these logical IDs and orders, so the files are never written again.

use std::fs;
use std::path::Path;

use longhaul_template::Template;
use serde_json::{Map, Value};

use crate::support::salted;

fn expand(path: &Path) -> Value {
    let template = Template::parse(fs::read(path).unwrap()).unwrap();
    template.expand(&salted("released")).unwrap().template.to_value()
}

/// Each input's name, its expansion then, and its expansion now.
fn expansions() -> Vec<(String, Value, Value)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released");
    let both = |file: fs::DirEntry| {
        let then = Template::parse(fs::read(file.path()).unwrap()).unwrap().to_value();
        assert_eq!(expand(&file.path()), then, "an expanded template is left as it is");
        let name = file.file_name().into_string().unwrap();
        let now = expand(&folder.join("inputs").join(&name));
        (name, then, now)
    };
    let all: Vec<_> = folder.join("expanded").read_dir().unwrap().flatten().map(both).collect();
    assert_eq!(all.len(), 12);
    all
}

fn is_renewed(resource: &Value) -> bool {
    let kind = resource["Type"].as_str().unwrap_or_default();
    kind.starts_with("AWS::CloudFormation::WaitCondition") || kind == "Custom::LonghaulLink"
}

/// Without the orders and the lists of attributes that later releases add. No deployed resource is
/// renamed or removed for them.
fn as_released(now: &Value, then: &Value) -> Value {
    let mut now = now.clone();
    let resources = now["Resources"].as_object_mut().unwrap();
    let is_new = |id: &String| then["Resources"].get(id).is_none();
    let is_added = |id: &str, resource: &Value| {
        let is_relay = resource["Properties"]["Longhaul"]["Relay"]["Hold"] == true;
        is_relay
            || ["Done", "LonghaulPermission", "LonghaulPolicy"].iter().any(|it| id.ends_with(it))
    };
    let added: Vec<_> = (resources.iter())
        .filter(|(id, resource)| is_new(id) && is_added(id, resource))
        .map(|(id, _)| id.clone())
        .collect();
    let taken: Map<_, _> = added.iter().filter_map(|id| resources.remove_entry(id)).collect();
    for (id, resource) in resources.iter_mut() {
        // What followed a relay that was added follows what that one follows.
        let is_relay = resource["Type"] == "Custom::LonghaulRelay";
        if let Some(ids) = resource.get_mut("DependsOn").and_then(Value::as_array_mut) {
            let past = |id: Value| match taken.get(id.as_str().unwrap()) {
                Some(added) if is_relay && added["Type"] == "Custom::LonghaulRelay" => {
                    added["DependsOn"].as_array().unwrap().clone()
                }
                Some(_) => Vec::new(),
                None => vec![id],
            };
            *ids = std::mem::take(ids).into_iter().flat_map(past).collect();
        }
        if let (Value::String(_), Some([only])) = (
            &then["Resources"][id]["DependsOn"],
            resource["DependsOn"].as_array().map(Vec::as_slice),
        ) {
            resource["DependsOn"] = only.clone();
        }
        if resource["DependsOn"].as_array().is_some_and(Vec::is_empty) {
            remove(resource, &["DependsOn"]);
        }
        let mut pins: Vec<_> = (resource["DependsOn"].as_array().into_iter().flatten())
            .filter_map(|id| id.as_str().map(str::to_owned))
            .collect();
        pins.extend(added.clone());
        for id in pins {
            remove(resource, &["Metadata", "Longhaul", "After", &id]);
        }
        remove(resource, &["Metadata", "cfn-lint"]);
        // A change of this setting calls no handler.
        remove(resource, &["Properties", "Longhaul", "Expanded", "Attributes"]);
    }
    now
}

/// Removes a key, and each mapping that this leaves empty.
fn remove(value: &mut Value, path: &[&str]) {
    let (Some(map), [key, rest @ ..]) = (value.as_object_mut(), path) else { return };
    map.get_mut(*key).into_iter().for_each(|inner| remove(inner, rest));
    if rest.is_empty() || map.get(*key).and_then(Value::as_object).is_some_and(|it| it.is_empty()) {
        map.remove(*key);
    }
}

/// Without the waits, and what names or counts them.
fn without_waits(template: &Value) -> Value {
    let mut template = template.clone();
    let resources = template["Resources"].as_object_mut().unwrap();
    resources.retain(|_, resource| !is_renewed(resource));
    for resource in resources.values_mut().filter_map(Value::as_object_mut) {
        if resource["Type"] == "Custom::LonghaulReady" {
            resource.remove("DependsOn");
        }
        let settings = resource.get_mut("Properties").and_then(|it| it.get_mut("Longhaul"));
        if let Some(settings) = settings.filter(|it| it["Expanded"]["Ready"] == true) {
            settings["WaitHandle"].take();
            settings["Expanded"]["Waits"].take();
        }
    }
    template
}

#[test]
fn templates_expand_as_they_did_in_the_first_release_but_for_their_waits() {
    for (name, then, now) in expansions() {
        assert_eq!(without_waits(&as_released(&now, &then)), without_waits(&then), "{name}");
    }
}

/// CloudFormation cannot update a wait condition, and a handle is signalled only once.
#[test]
fn no_wait_that_the_first_release_added_keeps_its_name() {
    let mut compared = 0;
    for (name, then, now) in expansions() {
        for (id, _) in
            then["Resources"].as_object().unwrap().iter().filter(|(_, it)| is_renewed(it))
        {
            assert!(now["Resources"].get(id).is_none(), "{name}: {id}");
            compared += 1;
        }
    }
    assert!(compared >= 20, "{compared}");
}

/// A recipe may gain rights. That makes a new role, and so a new wait for the job that names it.
fn with_the_rights_of_then(now: &Value, then: &Value) -> Value {
    let hash = |template: &Value, stem: &str| {
        let mut ids = template["Resources"].as_object().unwrap().keys();
        ids.find_map(|id| id.strip_prefix(stem)).unwrap().to_owned()
    };
    let renamed = |text: String, stem| text.replace(&hash(now, stem), &hash(then, stem));
    let text = ["BackfillRole", "BackfillHandle"].into_iter().fold(now.to_string(), renamed);
    let mut now: Value = serde_json::from_str(&text).unwrap();
    let actions = format!(
        "/Resources/BackfillRole{}/Properties/Policies/0/PolicyDocument/Statement/0/Action",
        hash(then, "BackfillRole")
    );
    let had = then.pointer(&actions).unwrap().as_array().unwrap();
    let has = now.pointer_mut(&actions).unwrap().as_array_mut().unwrap();
    has.retain(|action| had.contains(action));
    now
}

/// Of a later release's one template: its expansion now, and then.
fn expansions_of(release: &str) -> (Value, Value) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released").join(release);
    let then = serde_json::from_slice(&fs::read(folder.join("expanded.json")).unwrap());
    (expand(&folder.join("input.yaml")), then.unwrap())
}

/// Links, hold relays and a job's role, as release 0.2.0 made them.
#[test]
fn a_template_expands_as_it_did_in_the_second_release() {
    let (now, then) = expansions_of("0.2.0");
    let now = with_the_rights_of_then(&now, &then);
    assert_eq!(as_released(&now, &then), then);
}

/// Grants for handlers, relays for roles, a shared role and `Always`, as release 0.3.0 made them.
#[test]
fn a_template_expands_as_it_did_in_the_third_release() {
    let (now, then) = expansions_of("0.3.0");
    assert_eq!(now, then);
}
