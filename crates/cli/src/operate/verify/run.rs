//! One run: the names and tags of its stacks, and the templates that it sends.

use std::collections::BTreeMap;

use longhaul_template::{Options, Problem, Template};
use serde_json::{Value, json};

use super::scenario::{Action, Need, Scenario, Step};
use super::scenarios::{HANDLER, TOOLS};
use crate::operate::aws::{Stack, Trial};
use crate::operate::{CliError, Result};

pub const PREFIX: &str = "longhaul-verify";
const RUN_TAG: &str = "longhaul-verify";
const BACKEND_TAG: &str = "longhaul-verify-backend";

/// How much longer than `ServiceTimeout` slow work takes, in seconds.
pub const OVERRUN: u64 = 20;

pub struct Run {
    pub id: String,
    backend: String,
    /// Empty if the backend has no macro.
    macro_name: String,
    /// Otherwise the templates are expanded here.
    pub macros_run: bool,
    has_end_events: bool,
    pub service_timeout: u64,
    tags: BTreeMap<String, String>,
    role: Option<String>,
    boundary: Option<String>,
    /// The outputs of the stack `tools`.
    pub tools: BTreeMap<String, String>,
}

pub fn stack_name(run: &str, scenario: &str) -> String {
    format!("{PREFIX}-{run}-{scenario}")
}

/// The run that made the stack, and that run's backend. The stack's name and its tags must agree.
pub fn maker(stack: &Stack) -> Option<(&str, &str)> {
    let (run, backend) = (stack.tags.get(RUN_TAG)?, stack.tags.get(BACKEND_TAG)?);
    let agree = stack.name.starts_with(&stack_name(run, "")) && stack.root_id.is_none();
    agree.then_some((run, backend))
}

impl Run {
    pub fn new(args: &super::Verify, backend: &Stack) -> Self {
        let id = uuid::Uuid::new_v4().simple().to_string()[..8].to_owned();
        let own =
            [(RUN_TAG.to_owned(), id.clone()), (BACKEND_TAG.to_owned(), backend.name.clone())];
        let macro_name = backend.parameters.get("MacroName").cloned().unwrap_or_default();
        Self {
            id,
            backend: backend.name.clone(),
            macros_run: !macro_name.is_empty(),
            macro_name,
            has_end_events: backend.parameters.get("EnableEndEvents").is_none_or(|it| it == "true"),
            service_timeout: args.service_timeout,
            tags: args.tags.iter().cloned().chain(own).collect(),
            role: args.role_arn.clone(),
            boundary: args.permissions_boundary.clone(),
            tools: BTreeMap::new(),
        }
    }

    /// Why a scenario with this need cannot run.
    pub fn lack(&self, need: Option<Need>) -> Option<&'static str> {
        match need? {
            Need::Macros if self.macro_name.is_empty() => {
                Some("the backend has no macro, so this command expands the templates")
            }
            Need::Macros => (!self.macros_run).then_some("the backend's macro did not run"),
            Need::EndEvents => {
                (!self.has_end_events).then_some("the backend's EnableEndEvents is false")
            }
        }
    }

    pub fn trial(&self, scenario: &Scenario, step: &Step) -> Result<Trial<'_>> {
        let broken = |problem: Problem| {
            CliError::Permanent(format!(
                "the template of {} cannot be used: {problem}",
                scenario.name
            ))
        };
        let mut template = self.source(scenario, step).map_err(broken)?;
        let mut parameters = self.parameters(step);
        parameters.retain(|name, _| template["Parameters"].get(name).is_some());
        let token = format!("{PREFIX}-{}", uuid::Uuid::new_v4());
        if template["Transform"] == "Longhaul" && self.macros_run {
            template["Transform"] = json!(self.macro_name);
        } else if template["Transform"] == "Longhaul" {
            let options = Options {
                parameters: parameters.clone(),
                salt: Some(token.clone()),
                backend: self.backend.clone(),
                ..Options::default()
            };
            let expanded = Template::parse(template.to_string()).and_then(|it| it.expand(&options));
            template = expanded.map_err(broken)?.template.to_value();
        }
        let (tags, role) = (&self.tags, self.role.as_deref());
        Ok(Trial { template: template.to_string(), parameters, tags, role, mode: step.mode, token })
    }

    /// All that a template may declare.
    fn parameters(&self, step: &Step) -> BTreeMap<String, String> {
        let shared = [
            ("Backend", self.backend.clone()),
            ("MacrosRun", self.macros_run.to_string()),
            ("ServiceTimeout", self.service_timeout.to_string()),
            ("Seconds", (self.service_timeout + OVERRUN).to_string()),
            // Each further ServiceTimeout costs a relay.
            ("RelayedTimeout", format!("{}s", self.service_timeout * 4)),
        ];
        let own = step.parameters.iter().map(|&(name, value)| (name, value.to_owned()));
        let given = shared.into_iter().chain(own).map(|(name, value)| (name.to_owned(), value));
        self.tools.clone().into_iter().chain(given).collect()
    }

    /// The file, with this run's names, the handler's code and the boundary in it.
    fn source(&self, scenario: &Scenario, step: &Step) -> Result<Value, Problem> {
        let text = scenario
            .template
            .replace("longhaul-ServiceToken", &format!("{}-ServiceToken", self.backend))
            .replace("Transform: Echo", &format!("Transform: {}", stack_name(&self.id, TOOLS)))
            .replace("handler.py", &json!(HANDLER).to_string());
        let mut template = Template::parse(text)?.to_value();
        if let Some(boundary) = &self.boundary {
            if template["Transform"] == "Longhaul" {
                template["Metadata"]["Longhaul"]["Roles"]["PermissionsBoundary"] = json!(boundary);
            }
            let resources = template["Resources"].as_object_mut().into_iter().flatten();
            for (_, role) in resources.filter(|(_, it)| it["Type"] == "AWS::IAM::Role") {
                role["Properties"]["PermissionsBoundary"] = json!(boundary);
            }
        }
        if let (Action::Remove(name), Some(all)) =
            (step.action, template["Resources"].as_object_mut())
        {
            all.remove(name);
        }
        Ok(template)
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::super::{Verify, scenarios};
    use super::*;

    #[derive(Parser)]
    struct Line {
        #[command(flatten)]
        verify: Verify,
    }

    fn run(macro_name: &str) -> Run {
        let line = Line::parse_from(["verify", "--permissions-boundary=arn:aws:iam::1:policy/b"]);
        let parameters = [("MacroName".to_owned(), macro_name.to_owned())].into();
        let backend = Stack { name: "prod".into(), parameters, ..Stack::default() };
        let tools =
            ["Handler", "HandlerRole", "Table"].map(|name| (name.to_owned(), "f".to_owned()));
        Run { tools: tools.into(), ..Run::new(&line.verify, &backend) }
    }

    fn each_trial(run: &Run, mut test: impl FnMut(&str, Trial<'_>)) {
        for scenario in scenarios::all() {
            for step in scenario.steps.iter().filter(|step| step.action != Action::Delete) {
                let trial = run.trial(&scenario, step).unwrap();
                assert!(
                    step.parameters.iter().all(|(name, _)| trial.parameters.contains_key(*name))
                );
                test(scenario.name, trial);
            }
        }
    }

    #[test]
    fn what_is_sent_to_the_macro_has_no_error_in_it() {
        let mut transformed = 0;
        each_trial(&run("Mine"), |name, Trial { template, parameters, .. }| {
            assert!(!template.contains(r#""Transform":"Longhaul""#), "{name}");
            transformed += usize::from(template.contains(r#""Transform":"Mine""#));
            let options = Options {
                parameters,
                backend: "prod".into(),
                macro_name: "Mine".into(),
                salt: Some("1".into()),
            };
            let mut problems = Template::parse(template).unwrap().check(&options);
            // That stack lacks the tag on purpose.
            problems.retain(|it| {
                it.severity == longhaul_template::Severity::Error && name != "untagged"
            });
            assert_eq!(problems, [], "{name}");
        });
        assert!(transformed > 10);
    }

    #[test]
    fn every_role_has_the_boundary_and_every_template_can_be_sent_inline() {
        let mut roles = 0;
        each_trial(&run(""), |name, trial| {
            assert!(trial.template.len() <= 51_200, "{name}");
            let template: Value = serde_json::from_str(&trial.template).unwrap();
            let resources = template["Resources"].as_object().unwrap().values();
            for role in resources.filter(|resource| resource["Type"] == "AWS::IAM::Role") {
                assert_eq!(
                    role["Properties"]["PermissionsBoundary"], "arn:aws:iam::1:policy/b",
                    "{name}"
                );
                roles += 1;
            }
        });
        assert_eq!(roles, 7);
    }

    #[test]
    fn a_stack_is_a_runs_only_if_its_name_and_both_tags_say_so() {
        let run = run("");
        let ours =
            Stack { name: stack_name(&run.id, "job"), tags: run.tags.clone(), ..Stack::default() };
        assert_eq!(maker(&ours), Some((run.id.as_str(), "prod")));
        assert_eq!(maker(&Stack { name: "shop".into(), ..ours.clone() }), None);
        assert_eq!(maker(&Stack { tags: BTreeMap::new(), ..ours.clone() }), None);
        assert_eq!(maker(&Stack { root_id: Some("arn".into()), ..ours }), None);
    }

    #[test]
    fn longhauls_own_tags_cannot_be_given() {
        let is_taken = |tag| Line::try_parse_from(["verify", "--tag", tag]).is_ok();
        let tags = ["team=longhaul", "longhaul=prod", "longhaul-job=prod"];
        assert_eq!(tags.map(is_taken), [true, false, false]);
    }
}
