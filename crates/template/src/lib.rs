//! Longhaul's CloudFormation transform, and the checks of a template. Nothing here does I/O.
//!
//! ```
//! use longhaul_template::{Options, Template};
//!
//! let template = Template::parse(
//!     "Transform: Longhaul
//! Resources:
//!   Db:
//!     Type: Custom::Db
//!     Properties:
//!       ServiceToken: !ImportValue longhaul-ServiceToken
//!       Longhaul: {OnEvent: make-db, Timeouts: {Create: 8h}}
//! Outputs:
//!   Host: {Value: !GetAtt Db.Host}",
//! )?;
//! let expanded = template.expand(&Options::default())?.template.to_value();
//! assert_eq!(expanded["Outputs"]["Host"]["Value"]["Fn::GetAtt"][0], "DbReady");
//! # Ok::<(), longhaul_template::Problem>(())
//! ```

mod check;
mod expand;
mod fingerprint;
mod graph;
mod handlers;
mod loops;
mod macro_call;
mod node;
mod parameters;
mod problem;
mod read;
mod references;
mod resource;
mod sam;
mod timing;
mod write;

use std::collections::{BTreeMap, BTreeSet};

pub use macro_call::{MacroRequest, MacroResponse};
pub use problem::{Place, Problem, Severity};

/// The largest template that is read or printed: four times what CloudFormation takes.
pub const MAX_BYTES: usize = 4 << 20;

/// The most resources that a stack holds.
const MAX_RESOURCES: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Json,
    Yaml,
}

/// What is known of the deployment that a template is meant for.
#[derive(Clone, Debug)]
pub struct Options {
    /// Values of the template's parameters. One that is not here has its default.
    /// `check` also takes `AWS::AccountId` and `AWS::Region` from here.
    pub parameters: BTreeMap<String, String>,
    /// Renews the wait conditions of resources that depend on a value that cannot be seen.
    pub salt: Option<String>,
    /// The backend's stack name, which is the value of the handlers' tag.
    pub backend: String,
    /// Longhaul's name in `Transform`.
    pub macro_name: String,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            parameters: BTreeMap::new(),
            salt: None,
            backend: "longhaul".to_owned(),
            macro_name: "Longhaul".to_owned(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Template {
    root: node::Node,
    format: Format,
    file_size: usize,
    /// What reading the file gave rise to.
    warnings: Vec<Problem>,
}

#[derive(Clone, Debug)]
pub struct Expansion {
    pub template: Template,
    pub warnings: Vec<Problem>,
}

impl Template {
    /// Reads JSON or YAML, in UTF-8 or UTF-16.
    pub fn parse(file: impl AsRef<[u8]>) -> Result<Self, Problem> {
        let (file, mut warnings) = (file.as_ref(), Vec::new());
        let (root, format) = read::read(file, &mut warnings)?;
        Ok(Self { root, format, file_size: file.len(), warnings })
    }

    /// The format that it was read from.
    pub fn format(&self) -> Format {
        self.format
    }

    /// Fails for a name that the template does not declare, as CloudFormation does.
    pub fn require_parameter(&self, name: &str) -> Result<(), Problem> {
        if self.root.at(&["Parameters", name]).is_some() {
            return Ok(());
        }
        let declared = self.root.section("Parameters").map(|(name, _)| name);
        let fix = problem::nearest(name, declared)
            .map_or("Leave it out".to_owned(), |near| format!("Did you mean {near}?"));
        let message = format!("The template has no parameter {name}");
        Err(Problem::error("unknown-parameter", self.root.place_of(&["Parameters"]), message, fix))
    }

    /// The logical IDs of all that a resource depends on, directly or not.
    pub fn prerequisites(&self, resource: &str) -> BTreeSet<String> {
        graph::Graph::new(&self.root).prerequisites(resource).map(str::to_owned).collect()
    }

    /// The attributes of a resource that the template reads, directly or through its Ready resource.
    pub fn attributes_read(&self, resource: &str) -> BTreeSet<String> {
        let resources = self.root.get("Resources").into_iter().flat_map(node::Node::entries);
        let through_ready = resources
            .filter_map(|(_, other)| other.at(&["Properties", "Longhaul", "Ready"]))
            .filter(|ready| ready.get("Of").and_then(node::Node::text) == Some(resource))
            .flat_map(|ready| ready.get("Attributes").map_or(&[][..], node::Node::one_or_many))
            .filter_map(|name| name.text().map(str::to_owned));
        let direct = references::references(&self.root)
            .into_iter()
            .filter(|reference| reference.name == resource)
            .filter_map(|reference| reference.attribute?.text().map(str::to_owned));
        direct.chain(through_ready).collect()
    }

    /// Applies the transform. The same template and options always give the same result.
    pub fn expand(mut self, options: &Options) -> Result<Expansion, Problem> {
        let mut warnings = expand::expand(&mut self.root, options)?;
        warnings.append(&mut self.warnings);
        Ok(Expansion { template: self, warnings: problem::report(warnings) })
    }

    /// What would go wrong in a deployment, in the order of the file.
    pub fn check(&self, options: &Options) -> Vec<Problem> {
        problem::report([check::check(self, options), self.warnings.clone()].concat())
    }

    /// The text, unless it is longer than [`MAX_BYTES`].
    pub fn try_render(&self, format: Format) -> Result<String, Problem> {
        write::within(&self.root, format, MAX_BYTES)
            .ok_or_else(|| read::too_large(None, "With its indentation, the result is"))
    }

    /// The text, with a final line feed. Indentation can make it a hundred times the size of the
    /// file, so use [`try_render`](Self::try_render) for a template from elsewhere.
    pub fn render(&self, format: Format) -> String {
        match format {
            Format::Json => write::json::write(&self.root),
            Format::Yaml => write::yaml::write(&self.root),
        }
    }

    /// A number that a [`serde_json::Number`] would spell differently, such as `1.10`, is a string.
    pub fn to_value(&self) -> serde_json::Value {
        write::json::to_value(&self.root)
    }
}
