//! What an operation needs of its settings, fixed when it arrives.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::arn::Arn;
use crate::handler::Mailbox;
use crate::ids::{Digest, PhysicalId};
use crate::request::{Kind, Properties};
use crate::schedule::Schedule;
use crate::secret::Secret;
use crate::settings::{Driver, Expanded, Problem, Reading, Rollback, Throttle};
use crate::time::seconds;

/// The backend's part in a request.
#[derive(Clone, Debug)]
pub struct Context {
    /// The backend's stack name.
    pub backend: String,
    pub no_wait_polls: u32,
    /// With a new token each time; `None` while callbacks are off.
    pub callback: Option<CallbackAddress>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallbackAddress {
    pub base_url: String,
    pub token: Secret<String>,
}

impl CallbackAddress {
    pub(crate) fn url(&self) -> String {
        format!("{}/{}", self.base_url.trim_end_matches('/'), self.token.0)
    }

    pub(crate) fn mailbox(&self) -> Mailbox {
        Mailbox::of_token(&self.token.0)
    }

    /// For an operation that the core starts by itself, having no randomness to draw on.
    fn derived(&self, salt: &str) -> Self {
        let token = Digest::of(&[&self.token.0, salt]).as_str().to_owned();
        Self { base_url: self.base_url.clone(), token: Secret::new(token) }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Plan {
    /// The error is why no handler can be called.
    pub driver: Result<Driver, String>,
    /// The value of the tag by which handlers opt in.
    pub backend: String,
    pub callback: Option<CallbackAddress>,
    pub timeout: Duration,
    pub delete_timeout: Duration,
    pub schedule: Schedule,
    pub tolerate_errors: u32,
    pub throttle: Option<Throttle>,
    pub optimistic: bool,
    pub rollback: Rollback,
    /// A `ReplaceOn` property changed.
    pub replaces: bool,
    pub adopted: Option<PhysicalId>,
    pub expanded: Expanded,
    /// An ID that an Update returns is ignored.
    #[serde(default, skip_serializing_if = "is_default")]
    pub keep_id: bool,
    /// The timeout as it was set, if the handle's life has shortened it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub full_timeout: Option<Duration>,
    /// For an Update that may turn out to be the retry of a Create.
    #[serde(default, skip_serializing_if = "is_default")]
    pub create_timeout: Option<Duration>,
}

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Plan {
    pub fn new(properties: &Properties, reading: &Reading, kind: Kind, context: &Context) -> Self {
        let settings = &reading.settings;
        let driver = usable_driver(reading, kind, context)
            .and_then(|driver| reachable(driver, kind, properties.service_token()));
        let calls_back = matches!(driver, Ok(Driver::Callback { .. }));
        Self {
            driver,
            backend: context.backend.clone(),
            callback: context.callback.clone().filter(|_| calls_back),
            timeout: settings.timeouts.of(kind),
            delete_timeout: settings.timeouts.of(Kind::Delete),
            schedule: Schedule::new(&settings.polling, context.no_wait_polls),
            tolerate_errors: settings.polling.tolerate_errors,
            throttle: settings.throttle.clone(),
            optimistic: settings.optimistic,
            rollback: settings.rollback,
            replaces: false,
            adopted: settings.adopt.as_ref().map(|adopt| adopt.id.clone()),
            expanded: settings.expanded,
            keep_id: properties.keeps_id(),
            full_timeout: None,
            create_timeout: None,
        }
    }

    /// A rollback carries the settings from before the update. The update may have changed them for
    /// the very work that is now undone, so its settings count too.
    pub fn allow_for(&mut self, update: &Properties, restored: &Properties) {
        let settings = update.reading().settings;
        self.timeout = self.timeout.max(settings.timeouts.of(Kind::Update));
        if settings.rollback == Rollback::Background {
            self.rollback = Rollback::Background;
        }
        self.replaces |= update.differ_in(restored, &settings.replace_on);
        self.keep_id = (self.keep_id || update.keeps_id()) && !self.replaces;
    }

    /// Rule 4: how long the poll at the deadline may take.
    pub fn last_poll_time(&self) -> Duration {
        (self.timeout / 10).clamp(seconds(5), seconds(60))
    }

    /// The same handlers, for a Delete that CloudFormation did not ask for.
    pub fn for_cleanup(&self, salt: &str) -> Self {
        Self {
            callback: self.callback.as_ref().map(|callback| callback.derived(salt)),
            timeout: self.delete_timeout,
            full_timeout: None,
            ..self.clone()
        }
    }
}

/// A Delete needs its handler and nothing else, or a typing error could strand a resource.
fn usable_driver(reading: &Reading, kind: Kind, context: &Context) -> Result<Driver, String> {
    match &reading.settings.driver {
        Some(Driver::Callback { .. }) if context.callback.is_none() => {
            Err("Callback: callbacks are off; update the backend's stack with EnableCallbacks=true"
                .to_owned())
        }
        Some(driver) if kind == Kind::Delete || reading.errors.is_empty() => Ok(driver.clone()),
        _ => Err(refusal(&reading.errors)),
    }
}

/// IAM would only deny the call, perhaps after `OnEvent` has begun the work.
fn reachable(driver: Driver, kind: Kind, service_token: &str) -> Result<Driver, String> {
    let Some(backend) = Arn::parse(service_token).filter(|arn| arn.service == "lambda") else {
        return Ok(driver);
    };
    let handlers = match &driver {
        Driver::Functions { on_event, is_complete: Some(is_complete) } if kind != Kind::Delete => {
            vec![("OnEvent", on_event), ("IsComplete", is_complete)]
        }
        Driver::Functions { on_event, .. } => vec![("OnEvent", on_event)],
        Driver::StateMachine { arn } => vec![("StateMachine", arn)],
        Driver::Callback { function } => vec![("Callback", function)],
    };
    for (setting, handler) in handlers {
        let arn = backend.resolve(handler);
        let (what, theirs, ours) = match Arn::parse(&arn) {
            Some(it) if it.region != backend.region => ("region", it.region, backend.region),
            Some(it) if it.account != backend.account => ("account", it.account, backend.account),
            _ => continue,
        };
        return Err(format!(
            "{setting} ({handler}) is in another {what}, {theirs}. The backend calls only handlers \
             in its own {what}, {ours}; deploy the handler there."
        ));
    }
    Ok(driver)
}

fn refusal(errors: &[Problem]) -> String {
    let listed: Vec<_> = errors.iter().take(10).map(Problem::to_string).collect();
    format!("Longhaul settings: {}", listed.join(". "))
}
