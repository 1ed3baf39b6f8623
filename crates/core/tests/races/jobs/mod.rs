//! Jobs, with the test in the place of the job function.

mod after_failures;
mod always;
mod as_cdk;
mod blobs;
mod changed_definition;
mod claims;
mod denials;
mod empty_bucket;
mod identity;
mod lost_start;
mod no_call;
mod once;
mod only_delete;
mod order;
mod own_values;
mod read_first;
mod responses;
mod role_relay;
mod rounds;
mod secret_references;
mod secrets;
mod taken_names;
mod updates;
mod waiters;

use longhaul_core::handler::Reply;
use longhaul_core::settings::Settings;
use longhaul_core::{Resource, Secret};
use serde_json::{Value, json};

use crate::story::*;

const ROLE: &str = "arn:aws:iam::111122223333:role/etl";

fn definition() -> Value {
    json!({
        "Start": {"Call": "etl:Start"},
        "Id": "Start.Run.Id",
        "NewIds": "true",
        "Poll": {"Call": "etl:Get", "With": {"Id": "Id", "Pool": "Start.Run.Pool"}, "NotYet": ["NotFound"]},
        "Succeeded": "Poll.State == 'DONE'",
        "Failed": "contains(['FAILED', 'STOPPED'], Poll.State)",
        "Reason": "Poll.Why",
        "Progress": "Poll.State",
        "Data": {"Rows": "Poll.Rows", "Pool": "Start.Run.Pool"},
        "Stop": {"Call": "etl:Stop", "With": {"Id": "Id"}},
        "Delete": {"Call": "etl:Delete", "With": {"Id": "Id"}, "AlreadyDone": "NotFound"},
    })
}

/// Each change is a JSON pointer into the settings, and the value to put there.
fn job(size: &str, changes: &[(&str, Value)]) -> Value {
    let mut settings = json!({"Job": definition(), "Role": ROLE});
    for (pointer, value) in changes {
        let place = pointer.split('/').skip(1).fold(&mut settings, |parent, key| &mut parent[key]);
        *place = value.clone();
    }
    json!({"Size": size, "ServiceTimeout": "3600", "Longhaul": settings})
}

impl Story {
    /// Gives the call that is due this response, and returns the call. The record is stored and
    /// opened first, as between any two calls.
    fn aws(&mut self, operation: &str, result: Value) -> Value {
        self.wait_minutes(1);
        let opened = Resource::from_json(&self.resource.to_json()).unwrap();
        assert_eq!(opened, self.resource);
        let call =
            self.returns(result).unwrap_or_else(|| panic!("no call is due, not {operation}"));
        assert_eq!(call["Operation"], operation);
        call
    }

    fn starts(&mut self, id: &str) -> Value {
        self.aws("Start", json!({"Response": {"Run": {"Id": id, "Pool": "p", "Key": "hunter2"}}}))
    }

    fn is(&mut self, state: &str) -> Value {
        self.aws("Get", json!({"Response": {"State": state, "Rows": 7, "Why": "no disk"}}))
    }

    /// A run with an ID that the record knows is taken for new, and succeeds. Returns its physical ID.
    #[track_caller]
    fn starts_a_namesake(&mut self, id: &str) -> &str {
        self.starts(id);
        assert!(!self.responses.iter().any(|it| it.to_string().contains("earlier run")));
        self.is("DONE");
        assert_eq!(self.last("Status"), "SUCCESS");
        self.last("PhysicalResourceId")
    }

    fn makes_no_call(&mut self) {
        self.wait_minutes(1);
        assert_eq!(self.returns(json!({})), None);
    }

    fn outcome(&self) -> (&str, &str) {
        (self.last("Status"), self.last("PhysicalResourceId"))
    }
}

fn ok() -> Value {
    json!({"Response": {}})
}

fn gives(response: Value) -> Value {
    json!({"Response": response})
}

fn error(stage: &str, code: &str, status: Option<u16>) -> Value {
    json!({"Failure": {"Stage": stage, "Code": code, "Message": "as it says", "Status": status}})
}

fn refused(code: &str) -> Value {
    error("Service", code, Some(400))
}

fn lost() -> Value {
    error("Network", "ReadTimeout", None)
}

fn creating(properties: &Value) -> Story {
    let mut story = Story::new();
    story.create(properties);
    story
}

fn finished(properties: &Value) -> Story {
    let mut story = creating(properties);
    story.starts("A");
    story.is("DONE");
    story
}

#[test]
fn a_job_is_started_polled_and_deleted_and_only_what_is_read_is_kept() {
    let mut story = creating(&job("small", &[]));

    let start = story.starts("A");
    assert_eq!(start["Parameters"], json!({"Size": "small"}));
    assert_eq!((&start["Role"], &start["Region"]), (&json!(ROLE), &json!("eu-west-1")));
    assert!(start["ExternalId"].as_str().unwrap().contains(":stack/shop/"));
    let record = story.resource.to_json();
    assert!(!record.expose().contains("hunter2") && record.expose().starts_with(r#"{"format":3"#));
    for passing in
        [refused("NotFound"), refused("Throttling"), error("Service", "Oops", Some(500)), lost()]
    {
        story.aws("Get", passing);
    }
    assert_eq!(story.is("RUNNING")["Parameters"], json!({"Id": "A", "Pool": "p"}));
    assert_eq!(view(&story).progress.unwrap(), "RUNNING");
    story.is("DONE");

    assert_eq!(story.outcome(), ("SUCCESS", "A"));
    assert_eq!(story.responses[0]["Data"], json!({"Rows": 7, "Pool": "p"}));
    story.delete("A", &job("small", &[]));
    assert_eq!(story.aws("Delete", refused("NotFound"))["Parameters"], json!({"Id": "A"}));
    assert_eq!((story.responses.len(), story.last("Status")), (2, "SUCCESS"));
}

#[test]
fn a_failed_job_gives_the_services_reason_and_is_deleted_but_not_stopped() {
    let mut story = creating(&job("small", &[]));
    story.starts("A");
    story.is("FAILED");
    assert_eq!(story.last("Reason"), "Job (etl:Start) failed: no disk");

    story.delete("A", &job("small", &[]));

    story.aws("Delete", ok());
}

#[test]
fn a_start_that_was_refused_gets_neither_stop_nor_delete() {
    let properties = job("small", &[("/Job/Start/Error", json!("Response.Problem"))]);
    for result in [refused("AlreadyExists"), json!({"Response": {"Problem": "AlreadyExists"}})] {
        let mut story = creating(&properties);
        story.aws("Start", result);
        assert!(story.last("Reason").contains("AlreadyExists"));

        let id = story.last("PhysicalResourceId").to_owned();
        story.delete(&id, &properties);

        story.makes_no_call();
        assert_eq!((story.last("Status"), story.left_behind.len()), ("SUCCESS", 0));
    }
}

#[test]
fn a_rollback_stops_the_run_waits_for_its_end_and_answers_with_the_original() {
    let (small, large) = (job("small", &[]), job("large", &[]));
    let mut story = finished(&small);
    story.update("A", &small, &large);
    story.starts("B");

    story.update("A", &large, &small);

    assert!(story.last("Reason").ends_with("The job B is being stopped."));
    story.is("RUNNING");
    assert_eq!(story.aws("Stop", ok())["Parameters"]["Id"], "B");
    story.is("RUNNING");
    assert_eq!(story.responses.len(), 2);
    story.is("STOPPED");
    // The rollback's cleanup may delete the role, so Longhaul's own cleanup comes first.
    assert_eq!(story.responses.len(), 2);
    assert_eq!(story.aws("Delete", ok())["Parameters"]["Id"], "B");
    assert_eq!(story.outcome(), ("SUCCESS", "A"));
    assert_eq!(story.responses[2]["Data"], story.responses[0]["Data"]);
    story.makes_no_call();
}

#[test]
fn a_rollback_starts_nothing_whatever_became_of_the_updates_start() {
    for new_ids in [true, false] {
        for results in [vec![refused("Invalid")], vec![lost()]] {
            let [small, large] =
                ["small", "large"].map(|it| job(it, &[("/Job/NewIds", json!(new_ids))]));
            let mut story = finished(&small);
            story.update("A", &small, &large);
            results.into_iter().for_each(|result| drop(story.aws("Start", result)));
            assert_eq!(story.outcome(), ("FAILED", "A"));

            story.update("A", &large, &small);

            story.makes_no_call();
            assert_eq!(story.outcome(), ("SUCCESS", "A"));
        }
    }
}

#[test]
fn a_run_that_kept_the_id_is_undone_by_another_until_one_succeeds() {
    let [small, large] = ["small", "large"].map(|it| job(it, &[("/Job/NewIds", json!(false))]));
    let mut story = finished(&small);
    story.update("A", &small, &large);
    story.starts("A");
    story.is("FAILED");

    story.update("A", &large, &small);

    assert_eq!(story.starts("A")["Parameters"]["Size"], "small");
    story.is("FAILED");
    assert_eq!(story.outcome(), ("FAILED", "A"));

    story.wait_minutes(15);
    story.update("A", &large, &small);

    assert_eq!(story.starts("A")["Parameters"]["Size"], "small");
    story.is("DONE");
    assert_eq!(story.outcome(), ("SUCCESS", "A"));
}

#[test]
fn another_start_region_or_account_runs_the_job_again_and_nothing_else_does() {
    for (change, runs) in [
        (("/Job/Start/Call", json!("other:Start")), true),
        (("/Region", json!("us-east-1")), true),
        (("/Role", json!("arn:aws:iam::444455556666:role/etl")), true),
        (("/Role", json!("arn:aws:iam::111122223333:role/newer")), false),
        (("/Job/Progress", json!("Poll.Rows")), false),
    ] {
        let mut story = finished(&job("small", &[]));
        story.update("A", &job("small", &[]), &job("small", &[change]));
        assert_eq!(story.returns(ok()).is_some(), runs);
    }
}

#[test]
fn the_same_id_elsewhere_is_a_replacement_and_each_delete_goes_where_its_run_is() {
    let here = job("small", &[("/Job/NewIds", json!(false))]);
    let role = "arn:aws:iam::444455556666:role/etl";
    let there = job(
        "small",
        &[("/Job/NewIds", json!(false)), ("/Region", json!("us-east-1")), ("/Role", json!(role))],
    );
    let mut story = finished(&here);
    story.update("A", &here, &there);
    story.starts("A");
    story.is("DONE");
    assert_eq!(story.outcome(), ("SUCCESS", "A@444455556666:us-east-1"));

    for (id, properties, place) in [
        ("A", &there, [ROLE, "eu-west-1"]),
        ("A@444455556666:us-east-1", &here, [role, "us-east-1"]),
    ] {
        story.delete(id, properties);
        let call = story.aws("Delete", ok());
        assert_eq!(
            json!([call["Role"], call["Region"], call["Parameters"]["Id"]]),
            json!([place[0], place[1], "A"])
        );
    }
}

#[test]
fn an_update_that_is_answered_before_its_start_carries_a_stand_in() {
    let waiting = |handle: &str| {
        [
            ("/WaitHandle", json!(format!("http://127.0.0.1/{handle}"))),
            ("/Timeouts/Update", json!("6h")),
        ]
    };
    let (small, large) = (job("small", &waiting("1")), job("large", &waiting("2")));
    let mut story = finished(&small);
    story.update("A", &small, &large);

    story.wait_minutes(56);

    assert!(story.last("PhysicalResourceId").starts_with("longhaul-"));
    story.starts("B");
    story.is("DONE");
    assert_eq!(story.signals.last().unwrap()["Status"], "SUCCESS");
    story.delete("A", &small);
    assert_eq!(story.aws("Delete", ok())["Parameters"]["Id"], "A");
}

fn findable() -> Value {
    let find = json!({
        "Call": "etl:Find",
        "With": {"Name": "Token"},
        "NotFound": ["NotFound"],
        "Found": "Response.Run.Tag == Token && {Run: Response.Run}",
    });
    job("small", &[("/Job/Find", find)])
}

#[test]
fn a_cancelled_operation_whose_start_was_lost_learns_the_id_or_raises_the_alarm() {
    let idempotent = job("small", &[("/Job/Start/Idempotent", json!(true))]);
    let mut story = creating(&idempotent);
    story.aws("Start", lost());
    story.delete(INVENTED, &idempotent);
    story.starts("A");
    story.is("RUNNING");
    story.aws("Stop", ok());
    story.is("STOPPED");
    assert_eq!(story.aws("Delete", ok())["Parameters"]["Id"], "A");
    assert!(story.left_behind.is_empty());

    let mut story = creating(&job("small", &[]));
    story.aws("Start", lost());
    story.delete(INVENTED, &job("small", &[]));
    story.makes_no_call();
    assert_eq!((story.last("Status"), story.left_behind.len()), ("SUCCESS", 1));
}

#[test]
fn a_role_that_has_gone_is_named_with_the_fix_and_raises_the_alarm() {
    let denied = || error("AssumeRole", "AccessDenied", Some(403));
    let mut deleting = finished(&job("small", &[]));
    deleting.delete("A", &job("small", &[]));
    let mut stopping = creating(&job("small", &[]));
    stopping.starts("A");
    stopping.wait_minutes(22);

    for story in [&mut deleting, &mut stopping] {
        for _ in 0..6 {
            story.wait_minutes(1);
            story.returns(denied());
        }
        assert_eq!(story.left_behind, ["A"]);
        assert!(story.resource.is_idle());
    }
    assert!(
        [ROLE, "etl:Delete", "longhaul-job", "A still exists"]
            .iter()
            .all(|it| deleting.last("Reason").contains(it))
    );
}

#[test]
fn with_no_stop_the_reason_says_that_the_job_still_runs_and_nothing_waits() {
    let mut story = creating(&job("small", &[("/Job/Stop", json!(false))]));
    story.starts("A");
    story.wait_minutes(22);
    assert!(story.last("Reason").ends_with("The job A still runs, as its definition has no Stop."));
    assert!(story.resource.is_idle());
}

#[test]
fn a_job_can_be_one_call_or_only_a_wait_and_a_delete_can_be_waited_for() {
    let one_call = json!({"Job": {"Start": {"Call": "etl:Start"}, "Data": {"Pool": "Start.Run.Pool"}}, "Role": ROLE});
    let mut story = creating(&sized("small", one_call));
    let token = story.starts("A")["Token"].take();
    assert_eq!(
        json!([story.last("PhysicalResourceId"), story.responses[0]["Data"]]),
        json!([token, {"Pool": "p"}])
    );

    let waiting = job(
        "small",
        &[
            ("/Job/Start", json!(false)),
            ("/Job/Id", json!("Properties.Size")),
            ("/Job/Delete/UntilError", json!(["NotFound"])),
        ],
    );
    let mut story = creating(&waiting);
    assert_eq!(story.aws("Get", refused("NotFound"))["Parameters"]["Id"], "small");
    story.is("DONE");
    assert_eq!(story.outcome(), ("SUCCESS", "small"));
    story.delete("small", &waiting);
    story.aws("Delete", ok());
    story.is("DELETING");
    assert_eq!(story.responses.len(), 1);
    story.aws("Get", refused("NotFound"));
    assert_eq!((story.responses.len(), story.last("Status")), (2, "SUCCESS"));
}

#[test]
fn a_job_that_cannot_be_followed_fails_at_once_and_raises_the_alarm() {
    let huge = |size| json!({"Response": {"Run": {"Id": "A", "Pool": "x".repeat(size)}}});
    for (change, result, cause) in [
        (("/Job/Id", json!("Start.Run.ID")), huge(1), "no text from Id"),
        (
            ("/Job/Poll/With/Id", json!("join('', Id)")),
            huge(1),
            "Poll.With.Id that cannot be evaluated",
        ),
        (("/Job/Stop", json!(false)), huge(40_000), "the limit is 32768"),
    ] {
        let has_alarm = change.0 != "/Job/Stop";
        let mut story = creating(&job("small", &[change]));
        story.aws("Start", result);
        assert!(story.last("Reason").contains(cause), "{}", story.last("Reason"));
        assert_eq!((story.left_behind.len() == 1, story.resource.is_idle()), (has_alarm, true));
    }
    let mut story = creating(&job("small", &[("/Job/Stop", json!(false))]));
    story.starts("A");
    story.aws("Get", huge(2_000_000));
    assert!(story.last("Reason").contains("the limit is 1048576"));
}

#[test]
fn a_throttled_call_slows_its_group() {
    let reply = |result: Value| Reply::Returned(Secret::new(result.to_string().into()));
    assert!(reply(refused("ThrottlingException")).is_throttling());
    assert!(!reply(refused("ValidationException")).is_throttling());
}

#[test]
fn a_bad_definition_is_refused_with_its_path_and_the_fix() {
    let doubling = "Properties".to_owned() + &"|[@,@]".repeat(40);
    for (pointer, value, expected) in [
        ("/Job", json!("glue:StartJobRuns"), "Job: \"glue:StartJobRuns\" is not a recipe"),
        ("/Job", json!({}), "Job: does nothing"),
        ("/Job", json!({"Failed": "Properties.Size"}), "Job.Reason: missing"),
        ("/Job", json!({"Data": {"A": "Start.A"}}), "Job.Start: missing"),
        ("/Job/Update", json!("never"), "Job.Update: is neither skip nor a step"),
        ("/Job/Update", json!({"With": {}}), "Job.Update.Call: missing"),
        ("/Job/For", json!("10"), "Job.For: \"10\" needs a unit"),
        ("/Job/For", json!("8d"), "use at most 7d"),
        ("/Job/Start/If", json!("Read.Thing"), "Job.Start.Read: missing"),
        ("/Job/Delete/While", json!("Id"), "Job.Delete.Read: missing"),
        ("/Job/Start/While", json!("Id"), "Job.Id: reads Start, which While"),
        ("/Job/Delete/Guard", json!({"Call": "a:B"}), "Job.Delete.Guard.SafeIf: missing"),
        ("/Job/Start/Read", json!({"Call": "a:B", "With": {"A": "Read.A"}}), "reads Read"),
        ("/Job/Poll/With/Id", json!("Read.Id"), "reads Read, which is not there"),
        (
            "/Job/Update",
            json!({"Call": "a:B", "While": "Read.A", "Read": {"Call": "a:C", "Optional": true}}),
            "Job.Update.Read.Optional: would let a refusal pass",
        ),
        ("/Role", Value::Null, "Role: missing"),
        ("/Role", json!("etl"), "is not a role's ARN"),
        ("/Region", json!("Ireland"), "is not a region"),
        ("/OnEvent", json!("f"), "Job: cannot be set with OnEvent"),
        ("/OnCancel", json!("f"), "OnCancel: goes with OnEvent"),
        ("/Job/Succeded", json!("Id"), "did you mean Succeeded?"),
        ("/Job/Poll/Call", json!("get_job"), "Job.Poll.Call: is not a boto3 client"),
        ("/Job/Poll/Call", json!("glue.get_job"), "write it like glue:GetJob"),
        ("/Job/Poll/Call", json!("Glue:getJob"), "write it like glue:GetJob"),
        ("/Job/Succeeded", json!("Poll.State = 'x'"), "is not JMESPath, at character"),
        ("/Job/Succeeded", json!("Poll.State == DONE"), "put text in single quotes"),
        ("/Job/Reason", json!("Pol.Why"), "did you mean Poll?"),
        ("/Job/Reason", json!("upper(Poll.Why)"), "calls upper"),
        ("/Job/Poll", json!(false), "Job.Poll: missing"),
        ("/Job/Reason", json!("Properties.L[1::2147483647]"), "step is over"),
        ("/Job", json!({"Start": {"Call": "a:B"}, "Delete": {"Call": "a:C"}}), "Job.Id: missing"),
        ("/Job/Data/All", json!("Start"), "reads all of Start"),
        ("/Job/Reason", json!("(".repeat(96)), "is not JMESPath"),
        ("/Job/Reason", json!("(".repeat(1000)), "has over 96 of the characters"),
        ("/Job/Reason", json!("x".repeat(1025)), "the limit is 1024"),
        ("/Job/Reason", json!(doubling), "may copy its input"),
        ("/Job/Start/Parameters/A", json!("x".repeat(20_000)), "the limit is 16384"),
    ] {
        let errors = Settings::parse(&job("small", &[(pointer, value)])["Longhaul"]).errors;
        assert!(
            errors.iter().any(|it| it.to_string().contains(expected)),
            "{expected}: {errors:?}"
        );
    }
    assert_eq!(Settings::parse(&findable()["Longhaul"]).errors, []);
}

#[test]
fn a_rollback_that_comes_for_the_replacement_goes_back_to_the_original() {
    for new_ids in [true, false] {
        let [small, large] =
            ["small", "large"].map(|it| job(it, &[("/Job/NewIds", json!(new_ids))]));
        let mut story = finished(&small);
        story.update("A", &small, &large);
        story.starts("B");
        story.is("DONE");

        story.update("B", &large, &small);

        story.makes_no_call();
        assert_eq!(story.outcome(), ("SUCCESS", "A"));
    }
}

#[test]
fn a_delete_does_not_take_a_run_that_is_too_new_to_show_for_one_that_has_gone() {
    let properties = job("small", &[("/Job/Stop", json!(false))]);
    let mut story = creating(&properties);
    story.starts("A");
    story.delete(INVENTED, &properties);

    story.aws("Delete", refused("NotFound"));

    story.aws("Delete", ok());
}

#[test]
fn a_stop_is_sent_again_while_the_job_runs_on_and_one_that_is_denied_is_soon_given_up() {
    let properties = job(
        "small",
        &[("/Job/Stop/AlreadyDone", json!("Conflict")), ("/Job/Stop/If", json!("Id"))],
    );
    let mut story = creating(&properties);
    story.starts("A");
    story.wait_minutes(22);
    for result in [refused("Conflict"), error("Service", "Forbidden", Some(403))] {
        story.is("STARTING");
        story.aws("Stop", result);
    }
    assert!(story.left_behind.is_empty());

    story.wait_minutes(3);

    assert_eq!(story.left_behind, ["A"]);
}

#[test]
fn of_a_list_only_the_members_that_are_read_are_kept() {
    let mut story =
        creating(&job("small", &[("/Job/Poll/With/Pool", json!("Start.Tasks[?Up].Arn | [0]"))]));
    let tasks = json!([{"Up": false, "Arn": "a"}, {"Up": true, "Arn": "b", "Key": "hunter2"}]);
    story.aws("Start", json!({"Response": {"Run": {"Id": "A"}, "Tasks": tasks}}));

    assert_eq!(story.is("RUNNING")["Parameters"]["Pool"], "b");
    assert!(!story.resource.to_json().expose().contains("hunter2"));
}

#[test]
fn the_deepest_expressions_that_are_allowed_fit_on_the_stack() {
    let shapes =
        [("(", ")"), ("!", ""), ("[", "]"), ("{a:", "}"), ("map(&", ",Token)"), ("to_array(", ")")];
    let chains = [".a", "|a", "[]", "[*]", "[?a]", "[:]", ".*", "<Token"].map(|link| ("", link));
    for (before, after) in shapes.into_iter().chain(chains) {
        let operators = format!("{before}{after}").matches(|it| "([{.|&!*<>=".contains(it)).count();
        let depth = (96 / operators).min(1000 / (before.len() + after.len()));
        let deep = format!("{}Properties{}", before.repeat(depth), after.repeat(depth));
        let properties = job("small", &[("/Job/Start/With/Size", json!(deep))]);
        assert_eq!(Settings::parse(&properties["Longhaul"]).errors, [], "{deep}");
        creating(&properties);
    }
}

#[test]
fn text_that_would_grow_without_bound_is_refused_before_any_call() {
    let growing = "replace(replace(Properties.Size, '', Properties.Size), '', Properties.Size)";
    let story = creating(&job(&"x".repeat(1000), &[("/Job/Start/With/Size", json!(growing))]));
    assert!(story.last("Reason").contains("takes over 32 MiB"));
}

#[test]
fn a_run_that_failed_in_place_raises_no_alarm() {
    let changes = [("/Job/NewIds", json!(false)), ("/Job/Delete", json!(false))];
    let [small, large] = ["small", "large"].map(|it| job(it, &changes));
    let mut story = finished(&small);
    story.update("A", &small, &large);
    story.starts("A");
    story.is("FAILED");

    story.delete("A", &small);

    assert_eq!((story.last("Status"), story.left_behind.len()), ("SUCCESS", 0));
}

#[test]
fn a_run_that_is_named_too_late_and_cannot_be_stopped_is_not_reported_as_the_original() {
    let [small, large] = ["small", "large"].map(|size| {
        let handle = ("/WaitHandle", json!(format!("http://127.0.0.1/{size}")));
        job(size, &[("/Job/NewIds", json!(false)), ("/Timeouts/Update", json!("2h")), handle])
    });
    let mut story = finished(&small);
    story.update("A", &small, &large);
    story.wait_minutes(56);
    assert_eq!(story.outcome(), ("SUCCESS", "A"));
    story.starts("B");
    story.is("RUNNING");
    story.aws("Stop", error("Service", "Forbidden", Some(403)));

    story.wait_minutes(3);

    assert_eq!(story.left_behind, ["B", "B"]);
}

#[test]
fn a_delete_soon_stops_waiting_for_a_run_that_never_showed() {
    let properties = job("small", &[("/Job/Stop", json!(false))]);
    let mut story = creating(&properties);
    story.starts("A");
    story.delete(INVENTED, &properties);

    (0..9).for_each(|_| drop(story.aws("Delete", refused("NotFound"))));

    assert_eq!(story.last("Status"), "SUCCESS");
}
