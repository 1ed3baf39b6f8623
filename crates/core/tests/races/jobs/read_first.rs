//! A step's `Read`, `If` and `AlreadyDone`.

use super::*;

/// It makes the thing only if there is none.
fn if_absent(size: &str, changes: &[(&str, Value)]) -> Value {
    let read = json!({"Call": "etl:Look", "With": {"Name": "'A'"}, "NotFound": ["NotFound"]});
    let own = [
        ("/Job/Start/Read", read),
        ("/Job/Start/If", json!("!(Read.Id)")),
        ("/Job/Id", json!("Start.Run.Id || Read.Id")),
        ("/Job/NewIds", json!(false)),
        ("/Job/Delete/With/Pool", json!("Start.Run.Pool")),
    ];
    job(size, &[&own, changes].concat())
}

fn found() -> Value {
    gives(json!({"Id": "A", "Key": "hunter2"}))
}

#[test]
fn what_was_there_is_polled_but_never_stopped_or_deleted() {
    for has_ended in [true, false] {
        let properties = if_absent("small", &[]);
        let mut story = creating(&properties);
        story.aws("Look", found());
        assert!(!story.resource.to_json().expose().contains("hunter2"));
        story.is(if has_ended { "DONE" } else { "RUNNING" });

        story.delete(if has_ended { "A" } else { INVENTED }, &properties);

        story.makes_no_call();
        assert_eq!((story.last("Status"), story.left_behind.len()), ("SUCCESS", 0));
    }
}

#[test]
fn what_start_made_keeps_its_own_values_when_a_later_start_is_passed_over() {
    let sized =
        ["/Job/Poll/With/Size", "/Job/Delete/With/Size"].map(|at| (at, json!("Properties.Size")));
    let [small, large] = ["small", "large"].map(|it| if_absent(it, &sized));
    let mut story = creating(&small);
    story.aws("Look", refused("NotFound"));
    story.starts("A");
    story.is("DONE");
    story.update("A", &small, &large);
    story.aws("Look", found());
    assert_eq!(story.is("DONE")["Parameters"]["Size"], "large");

    story.delete("A", &large);

    assert_eq!(
        story.aws("Delete", ok())["Parameters"],
        json!({"Id": "A", "Pool": "p", "Size": "small"})
    );
}

#[test]
fn what_was_there_is_no_leftover_when_its_update_is_rolled_back() {
    let [small, large, huge] = ["small", "large", "huge"].map(|it| if_absent(it, &[]));
    let mut story = creating(&small);
    story.aws("Look", found());
    story.is("DONE");
    story.update("A", &small, &large);
    story.aws("Look", gives(json!({"Id": "B"})));
    story.is("DONE");
    story.update("A", &large, &small);

    story.update("A", &small, &huge);

    assert_eq!(story.left_behind, [""; 0]);
}

#[test]
fn what_was_there_is_listed_and_not_deleted_once_start_has_run_on_it() {
    let [small, large] = ["small", "large"].map(|it| if_absent(it, &[]));
    let mut story = creating(&small);
    story.aws("Look", found());
    story.is("DONE");
    story.update("A", &small, &large);
    story.aws("Look", ok());
    story.starts("A");
    story.is("DONE");

    story.delete("A", &large);

    story.makes_no_call();
    assert_eq!(story.left_behind, ["A"]);
}

#[test]
fn a_refused_read_fails_its_step_unless_it_is_optional() {
    let mut story = creating(&if_absent("small", &[]));
    story.aws("Look", refused("Invalid"));
    assert!(story.last("Reason").starts_with("etl:Look failed: Invalid"));
    story.makes_no_call();

    let mut story = creating(&if_absent("small", &[("/Job/Start/Read/Optional", json!(true))]));
    story.aws("Look", refused("Invalid"));
    story.starts("A");
}

#[test]
fn a_large_read_reaches_the_call_and_is_then_dropped() {
    let with = [("/Job/Start/With/Rules", json!("Read.Rules"))];
    let rules = "x".repeat(100_000);
    let mut story = creating(&if_absent("small", &with));
    story.aws("Look", gives(json!({"Rules": rules})));
    assert_eq!(story.starts("A")["Parameters"]["Rules"], rules);
    assert!(story.resource.to_json().expose().len() < 20_000);

    let mut story = creating(&if_absent("small", &[("/Job/Data/Rules", json!("Read.Rules"))]));
    story.aws("Look", gives(json!({"Rules": rules})));
    assert!(story.last("Reason").contains("the limit is 8192"));
}

#[test]
fn already_done_makes_nothing_and_is_in_doubt_after_a_lost_start() {
    let changes = [
        ("/Job/Start/AlreadyDone", json!(["Exists"])),
        ("/Job/Start/Idempotent", json!(true)),
        ("/Job/Id", json!("'A'")),
    ];
    let properties = job("small", &changes);
    for was_lost in [false, true] {
        let mut story = creating(&properties);
        if was_lost {
            story.aws("Start", lost());
        }
        story.aws("Start", refused("Exists"));
        story.is("DONE");
        assert_eq!(story.outcome(), ("SUCCESS", "A"));

        story.delete("A", &properties);

        story.makes_no_call();
        assert_eq!(story.left_behind.len(), usize::from(was_lost));
    }
}

#[test]
fn a_start_that_is_passed_over_and_gives_no_id_leaves_things_as_they_are() {
    let changes = [
        ("/Job/Start/If", json!("Properties.Size == 'large'")),
        ("/Job/Delete/With/Size", json!("Properties.Size")),
    ];
    let [small, large, huge] = ["small", "large", "huge"].map(|it| job(it, &changes));
    let mut story = creating(&small);
    let first = story.last("PhysicalResourceId").to_owned();
    assert_eq!(story.last("Status"), "SUCCESS");
    story.update(&first, &small, &large);
    story.starts("B");
    story.is("DONE");
    story.delete(&first, &small);
    story.makes_no_call();

    story.update("B", &large, &huge);

    assert_eq!(story.outcome(), ("SUCCESS", "B"));
    assert_eq!(story.responses[3]["Data"], story.responses[1]["Data"]);
    story.delete("B", &huge);
    assert_eq!(story.aws("Delete", ok())["Parameters"], json!({"Id": "B", "Size": "large"}));
}

#[test]
fn a_read_that_returns_after_a_cancel_leads_to_nothing() {
    let properties = if_absent("small", &[]);
    let mut story = creating(&properties);
    let call = longhaul_core::handler::CallId(String::new());
    story.resource.begin_call(&call, story.now).unwrap();
    story.delete(INVENTED, &properties);

    let reply = Reply::Returned(Secret::new(found().to_string().into()));
    story.resource.finish_call(&call, &reply, story.now);

    story.makes_no_call();
    assert_eq!((story.last("Status"), story.left_behind.len()), ("SUCCESS", 0));
    assert!(!story.resource.to_json().expose().contains(r#""id":"A""#));
}

#[test]
fn a_delete_reads_first_and_a_refused_read_leaves_the_run_listed() {
    let changes = [
        ("/Job/Delete/Read", json!({"Call": "etl:Look", "With": {"Id": "Id"}})),
        ("/Job/Delete/If", json!("Read.Tag")),
        ("/Job/Delete/With/Tag", json!("Read.Tag")),
    ];
    let deleting = |result| {
        let mut story = finished(&job("small", &changes));
        story.delete("A", &job("small", &changes));
        story.aws("Look", result);
        story
    };
    let call = deleting(gives(json!({"Tag": "7"}))).aws("Delete", ok());
    assert_eq!(call["Parameters"], json!({"Id": "A", "Tag": "7"}));
    for (result, status, listed) in [(ok(), "SUCCESS", 0), (refused("Invalid"), "FAILED", 1)] {
        let mut story = deleting(result);
        story.makes_no_call();
        assert_eq!((story.last("Status"), story.left_behind.len()), (status, listed));
    }
}

#[test]
fn what_was_there_is_not_listed_when_its_delete_times_out_behind_another_call() {
    let [small, large] =
        ["small", "large"].map(|it| if_absent(it, &[("/Timeouts/Delete", json!("1m"))]));
    let mut story = creating(&small);
    story.aws("Look", found());
    story.is("DONE");
    story.update("A", &small, &large);
    story.resource.begin_call(&longhaul_core::handler::CallId(String::new()), story.now).unwrap();

    story.delete("A", &small);
    story.wait_minutes(1);

    assert!(story.last("Reason").contains("timed out"));
    assert_eq!(story.left_behind, [""; 0]);
}
