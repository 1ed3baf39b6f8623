//! Short ways to write the templates that tests deploy. A stack takes plain JSON as well.

use std::time::Duration;

use longhaul_core::Kind;
use serde_json::{Value, json};

use crate::service::{Fate, MACHINE, Naming};

/// A custom resource, managed by the made-up service's handlers unless told otherwise.
#[derive(Clone, Debug)]
pub struct Database(Value);

impl Database {
    /// With `OnEvent` and `IsComplete`.
    pub fn polled() -> Self {
        Self::driven_by(json!({"OnEvent": "on-event", "IsComplete": "is-complete"}))
    }

    /// With `OnEvent` alone.
    pub fn all_at_once() -> Self {
        Self::driven_by(json!({"OnEvent": "all-at-once"}))
    }

    pub fn by_state_machine() -> Self {
        Self::driven_by(json!({"StateMachine": MACHINE}))
    }

    pub fn by_callback() -> Self {
        Self::driven_by(json!({"Callback": "classic"}))
    }

    pub fn driven_by(settings: Value) -> Self {
        Self(json!({
            "Type": "Custom::Database",
            "Properties": {
                "ServiceToken": {"Fn::ImportValue": "longhaul-ServiceToken"},
                "Longhaul": settings,
                "Name": "orders",
                "Size": "small",
            },
        }))
    }

    /// Sets what is under `Longhaul` at a dotted path, such as `Timeouts.Create`.
    pub fn setting(self, path: &str, value: impl Into<Value>) -> Self {
        self.property(&format!("Longhaul.{path}"), value)
    }

    /// The same timeout for all three operations.
    pub fn timeouts(self, timeout: &str) -> Self {
        self.setting("Timeouts", json!({"Create": timeout, "Update": timeout, "Delete": timeout}))
    }

    pub fn property(self, path: &str, value: impl Into<Value>) -> Self {
        self.attribute(&format!("Properties.{path}"), value)
    }

    /// Sets something beside `Properties`, such as `DependsOn`.
    pub fn attribute(mut self, path: &str, value: impl Into<Value>) -> Self {
        *path.split('.').fold(&mut self.0, |parent, key| &mut parent[key]) = value.into();
        self
    }

    /// A new name replaces it.
    pub fn named(self, name: &str) -> Self {
        self.property("Name", name)
    }

    pub fn sized(self, size: &str) -> Self {
        self.property("Size", size)
    }

    pub fn naming(self, naming: Naming) -> Self {
        self.property("Naming", json!(naming))
    }

    pub fn takes(self, kind: Kind, duration: Duration) -> Self {
        self.property(&format!("Takes.{kind}"), duration.as_millis().to_string())
    }

    pub fn fated(self, kind: Kind, fate: Fate) -> Self {
        self.property(&format!("Fate.{kind}"), json!(fate))
    }

    pub fn retained(self) -> Self {
        self.attribute("DeletionPolicy", "Retain").attribute("UpdateReplacePolicy", "Retain")
    }
}

impl From<&Database> for Database {
    fn from(database: &Database) -> Self {
        database.clone()
    }
}

#[derive(Clone, Debug)]
pub struct Template(Value);

impl Default for Template {
    fn default() -> Self {
        Self(json!({"Resources": {}}))
    }
}

impl Template {
    /// With this database as `Db`.
    pub fn of(database: impl Into<Database>) -> Self {
        Self::default().with("Db", database)
    }

    pub fn with(self, logical_id: &str, database: impl Into<Database>) -> Self {
        self.with_resource(logical_id, database.into().0)
    }

    pub fn with_resource(mut self, logical_id: &str, resource: Value) -> Self {
        self.0["Resources"][logical_id] = resource;
        self
    }

    pub fn with_native(self, logical_id: &str, properties: Value) -> Self {
        self.with_resource(logical_id, json!({"Type": "Test::Native", "Properties": properties}))
    }

    pub fn with_metadata(mut self, metadata: Value) -> Self {
        self.0["Metadata"] = metadata;
        self
    }

    /// Adds `App`, which reads `Db`'s ID as `Database` and its attribute as `Endpoint`.
    pub fn with_app(self) -> Self {
        let endpoint = json!({"Fn::GetAtt": ["Db", "Endpoint"]});
        self.with_native("App", json!({"Database": {"Ref": "Db"}, "Endpoint": endpoint}))
    }

    /// Adds a resource that depends on nothing, and fails.
    pub fn failing_after(self, delay: Duration) -> Self {
        self.with_native("Sibling", json!({"Seconds": delay.as_secs(), "Fails": true}))
    }

    /// Adds a resource that depends on nothing. If an update changes `delay` and is rolled back,
    /// the first try at that fails.
    pub fn failing_rollback_after(self, delay: Duration) -> Self {
        self.with_native("Fragile", json!({"RollbackFailsAfter": delay.as_secs()}))
    }

    /// Adds `{logical ID}Handle{suffix}` and `{logical ID}Wait{suffix}`, as people do by hand.
    pub fn waiting_for(mut self, logical_id: &str, suffix: &str) -> Self {
        let handle = format!("{logical_id}Handle{suffix}");
        let resource = &mut self.0["Resources"][logical_id];
        resource["Properties"]["Longhaul"]["WaitHandle"] = json!({"Ref": handle});
        let wait = json!({
            "Type": "AWS::CloudFormation::WaitCondition",
            "DependsOn": logical_id,
            "Properties": {"Handle": {"Ref": handle}, "Timeout": 43_200},
        });
        self.with_resource(&handle, json!({"Type": "AWS::CloudFormation::WaitConditionHandle"}))
            .with_resource(&format!("{logical_id}Wait{suffix}"), wait)
    }

    /// After the real transform.
    pub fn expanded(mut self) -> Self {
        self.0["Transform"] = "Longhaul".into();
        let template = longhaul_template::Template::parse(self.0.to_string());
        let expansion = template.and_then(|template| template.expand(&Default::default()));
        Self(expansion.expect("the transform takes it").template.to_value())
    }
}

impl From<Template> for Value {
    fn from(template: Template) -> Self {
        template.0
    }
}

impl From<&Template> for Value {
    fn from(template: &Template) -> Self {
        template.0.clone()
    }
}
