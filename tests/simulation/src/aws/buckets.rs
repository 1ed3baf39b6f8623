//! CloudFormation's two buckets: signed URLs, and what was PUT to them.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use longhaul_core::Time;
use longhaul_core::time::{hours, minutes, seconds};
use serde_json::Value;

use crate::cloud::{Cloud, REGION};
use crate::cloudformation::OpenPoints;
use crate::executor::Latch;
use crate::faults::Faults;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Bucket {
    Responses,
    Handles,
}

/// A body that arrived.
#[derive(Clone, Debug)]
pub struct Put {
    pub at: Time,
    pub bytes: usize,
    pub body: Value,
}

impl Put {
    /// A signal that only lets the stack go on to the next wait condition.
    pub fn is_a_hand_over(&self) -> bool {
        self.body["Status"] == "SUCCESS"
            && self.body["Reason"].as_str().is_some_and(|it| it.contains("takes over"))
    }
}

#[derive(Default)]
pub(crate) struct Buckets {
    pub objects: BTreeMap<String, Object>,
}

pub(crate) struct Object {
    pub label: String,
    pub expires_at: Time,
    pub puts: Vec<Put>,
    next: Latch<Put>,
}

impl Buckets {
    pub fn expect(&mut self, url: &str, label: String, expires_at: Time) {
        let object = Object { label, expires_at, puts: Vec::new(), next: Latch::new() };
        self.objects.insert(url.to_owned(), object);
    }

    pub fn puts(&self, url: &str) -> &[Put] {
        self.objects.get(url).map_or(&[], |object| &object.puts)
    }

    pub fn next_put(&self, url: &str) -> Latch<Put> {
        self.objects.get(url).map_or_else(Latch::new, |object| object.next.clone())
    }
}

impl Cloud {
    pub fn sign_url(
        &self,
        bucket: Bucket,
        stack_id: &str,
        logical_id: &str,
        label: String,
    ) -> String {
        let OpenPoints { day_long_handles, old_signatures, .. } = self.options.open_points;
        let (name, life): (String, Duration) = match bucket {
            Bucket::Responses => {
                (format!("custom-resource-response-{}", REGION.replace('-', "")), hours(2))
            }
            Bucket::Handles => {
                let life = seconds(if day_long_handles { 86_399 } else { 43_199 });
                (format!("waitcondition-{REGION}"), life)
            }
        };
        let signed_at = Time::from_millis(self.now().millis() / 1000 * 1000);
        let signature = format!("{:032x}", self.rng.borrow_mut().u128(..));
        let (dot, mut query) = if old_signatures {
            let expires = (signed_at + life).millis() / 1000;
            ('-', format!("AWSAccessKeyId=EXAMPLE&Expires={expires}&Signature={signature}%3D"))
        } else {
            let date = signed_at.to_string().replace(['-', ':'], "");
            let query = format!(
                "X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Date={date}&X-Amz-SignedHeaders=host\
                 &X-Amz-Expires={}&X-Amz-Credential=EXAMPLE%2F{}%2F{REGION}%2Fs3%2Faws4_request\
                 &X-Amz-Signature={signature}",
                life.as_secs(),
                &date[..8],
            );
            ('.', query)
        };
        if bucket == Bucket::Handles && !day_long_handles {
            let key = if old_signatures { "x-amz-security-token" } else { "X-Amz-Security-Token" };
            query = format!("{key}=EXAMPLE%2F%2Fsession%2Btoken%3D%3D&{query}");
        }
        let path = format!("{}%7C{logical_id}%7C{}", stack_id.replace(':', "%3A"), self.uuid());
        let url =
            format!("https://cloudformation-{name}.s3{dot}{REGION}.amazonaws.com/{path}?{query}");
        self.buckets.borrow_mut().expect(&url, label, signed_at + life);
        url
    }

    /// A history's faults are mostly used up in its first hour, long before any hand-over.
    pub fn bring_faults_back_before_its_end(self: &Rc<Self>, handle: &str) {
        let expires_at = self.buckets.borrow().objects.get(handle).map(|it| it.expires_at);
        let Some(expires_at) = expires_at.filter(|_| self.options.faults.at_hand_overs > 0) else {
            return;
        };
        let (cloud, handle) = (self.clone(), handle.to_owned());
        let hand_over_at = expires_at.min(self.now() + hours(12)) - minutes(30);
        self.executor.spawn(async move {
            cloud.executor.sleep_until(hand_over_at - seconds(10)).await;
            if cloud.buckets.borrow().puts(&handle).is_empty() {
                let injector = &mut *cloud.injector.borrow_mut();
                let Faults { at_most, at_hand_overs, .. } = &mut injector.faults;
                *at_most = (*at_most).max(injector.struck + *at_hand_overs);
            }
        });
    }

    /// Returns the HTTP status.
    pub fn receive_put(&self, url: &str, body: &str) -> u16 {
        let mut buckets = self.buckets.borrow_mut();
        let Some(object) = buckets.objects.get_mut(url) else {
            self.breach("a PUT went to a URL that CloudFormation never signed".to_owned());
            return 403;
        };
        if self.now() > object.expires_at {
            self.note("backend", format_args!("is too late for {}", object.label));
            return 403;
        }
        let parsed: Value = serde_json::from_str(body).unwrap_or_default();
        let text = |key| parsed[key].as_str().unwrap_or_default();
        let (status, id, reason) = (text("Status"), text("PhysicalResourceId"), text("Reason"));
        self.note("backend", format_args!("answers {}: {status} {id} {reason:.300}", object.label));
        let put = Put { at: self.now(), bytes: body.len(), body: parsed };
        std::mem::replace(&mut object.next, Latch::new()).set(put.clone());
        object.puts.push(put);
        200
    }
}
