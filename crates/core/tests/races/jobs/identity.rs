//! A run is known by its account, its region and its ID.

use super::*;

fn named(region: &str) -> Value {
    let changes = [
        ("/Job/Id", json!("Properties.Size")),
        ("/Job/NewIds", json!(false)),
        ("/Region", json!(region)),
    ];
    job("A", &changes)
}

const WEST: &str = "A@111122223333:us-west-2";

impl Story {
    /// A deployment's Update, whose run succeeds. Returns its physical ID.
    fn deploys(&mut self, id: &str, from: &Value, to: &Value, run: &str) -> String {
        self.stack_status = "UPDATE_IN_PROGRESS";
        self.update(id, from, to);
        self.starts(run);
        self.is("DONE");
        assert_eq!(self.last("Status"), "SUCCESS");
        self.last("PhysicalResourceId").to_owned()
    }

    /// Returns the region of the call.
    fn cleans_up(&mut self, id: &str, properties: &Value) -> Value {
        self.delete(id, properties);
        self.aws("Delete", ok())["Region"].take()
    }
}

#[test]
fn a_move_and_its_rollback_or_return_before_the_cleanup_keep_one_id_for_one_thing() {
    let (east, west) = (named("us-east-1"), named("us-west-2"));
    let mut story = finished(&east);
    assert_eq!(story.deploys("A", &east, &west, "A"), WEST);

    // The first was retained, or its cleanup has yet to come.
    assert_eq!(story.deploys(WEST, &west, &east, "A"), "A");

    assert_eq!(story.cleans_up(WEST, &west), "us-west-2");
    assert_eq!(story.cleans_up("A", &east), "us-east-1");
}

#[test]
fn the_cleanup_after_a_move_and_a_changed_return_spares_the_thing_in_use() {
    let (east, west) = (named("us-east-1"), named("us-west-2"));
    let mut changed = east.clone();
    changed["Tier"] = "gold".into();
    let mut story = finished(&east);
    story.deploys("A", &east, &west, "A");

    let in_use = story.deploys(WEST, &west, &changed, "A");

    // One cleanup comes for both deployments, and deletes each ID that the stack has given up.
    for (id, properties) in [("A", &east), (WEST, &west)] {
        if id != in_use {
            assert_eq!(story.cleans_up(id, properties), "us-west-2", "{id}");
        }
    }
    assert_eq!(story.cleans_up(&in_use, &changed), "us-east-1");
}

#[test]
fn a_move_back_after_the_cleanup_is_a_replacement_again() {
    let (east, west) = (named("us-east-1"), named("us-west-2"));
    let mut story = finished(&east);
    story.deploys("A", &east, &west, "A");
    assert_eq!(story.cleans_up("A", &east), "us-east-1");

    let back = story.deploys(WEST, &west, &east, "A");

    assert_ne!(back, WEST);
    assert_eq!(story.cleans_up(WEST, &west), "us-west-2");
    assert_eq!(story.cleans_up(&back, &east), "us-east-1");
}

#[test]
fn the_rollback_of_a_move_starts_nothing_and_its_cleanup_goes_to_the_new_region() {
    let (east, west) = (named("us-east-1"), named("us-west-2"));
    for status in ["UPDATE_ROLLBACK_IN_PROGRESS", ""] {
        let mut story = finished(&east);
        story.deploys("A", &east, &west, "A");

        story.stack_status = status;
        story.update(WEST, &west, &east);

        story.makes_no_call();
        assert_eq!(story.outcome(), ("SUCCESS", "A"));
        assert_eq!(story.cleans_up(WEST, &west), "us-west-2");
    }
}

#[test]
fn an_adopted_resource_that_moves_is_replaced() {
    let [mut east, west] = ["us-east-1", "us-west-2"].map(named);
    east["Longhaul"]["Adopt"] = json!({"Id": "A"});
    let mut story = creating(&east);
    assert_eq!(story.outcome(), ("SUCCESS", "A"));

    assert_eq!(story.deploys("A", &east, &west, "A"), WEST);
}

#[test]
fn going_back_to_the_properties_of_a_retained_run_starts_a_new_one() {
    let (small, large) = (job("small", &[]), job("large", &[]));
    let mut story = finished(&small);
    story.deploys("A", &small, &large, "B");

    assert_eq!(story.deploys("B", &large, &small, "C"), "C");
}

#[test]
fn a_run_that_returns_to_the_stack_on_a_guess_is_listed_and_never_deleted() {
    let (small, large) = (job("small", &[]), job("large", &[]));
    let mut story = finished(&small);
    story.deploys("A", &small, &large, "B");
    story.stack_status = "";
    story.update("B", &large, &small);
    assert_eq!(story.outcome(), ("SUCCESS", "A"));

    story.delete("A", &small);

    story.makes_no_call();
    assert_eq!((story.last("Status"), &story.left_behind[..]), ("SUCCESS", &["A".to_owned()][..]));
}

#[test]
fn after_two_failures_with_no_rollback_the_first_properties_run_again() {
    let [x, y] = ["x", "y"].map(|it| job(it, &[]));
    for status in ["UPDATE_IN_PROGRESS", ""] {
        let mut story = creating(&x);
        story.stack_status = status;
        story.starts("A");
        story.is("FAILED");
        story.update("A", &x, &y);
        story.aws("Start", refused("Invalid"));
        assert_eq!(story.outcome(), ("FAILED", "A"));

        story.update("A", &y, &x);

        assert_eq!(story.responses.len(), 2, "{status}");
        assert_eq!(story.starts("C")["Parameters"]["Size"], "x");
    }
}

#[test]
fn a_create_that_is_answered_with_a_retained_run_fails_and_deletes_nothing() {
    let properties = job("small", &[]);
    let mut story = finished(&properties);
    story.wait_minutes(60);
    story.create(&properties);
    story.starts("A");
    assert!(story.last("Reason").contains("answered with the earlier run A"));

    let id = story.last("PhysicalResourceId").to_owned();
    story.delete(&id, &properties);

    story.makes_no_call();
}

#[test]
fn a_create_may_take_a_name_that_a_delete_has_freed_before_a_poll_showed_that() {
    let long = [("/Job/Delete/UntilError", json!(["NotFound"]))];
    for next in [job("large", &long), job("large", &[("/Job/Delete", json!(false))])] {
        let first = job("small", &long);
        let mut story = finished(&first);
        story.delete("A", &first);
        story.aws("Delete", ok());
        story.is("DELETING");

        story.create(&next);
        story.is("DELETING");

        assert_eq!(story.starts_a_namesake("A"), "A");
    }
}

#[test]
fn an_update_with_no_delete_may_take_a_name_that_a_running_delete_has_freed() {
    let awaited = [("/Job/Delete/UntilError", json!(["NotFound"]))];
    let (small, large) = (job("small", &awaited), job("large", &awaited));
    let mut story = finished(&small);
    story.deploys("A", &small, &large, "B");
    story.delete("A", &small);
    story.aws("Delete", ok());
    story.is("DELETING");

    story.update("B", &large, &job("small", &[("/Job/Delete", json!(false))]));
    story.is("DELETING");

    assert_eq!(story.starts_a_namesake("A"), "A");
}

#[test]
fn a_namesake_of_a_run_that_was_spared_gets_an_id_of_its_own_and_is_deleted() {
    let [east, north, west] = ["eu-west-1", "eu-north-1", "us-west-2"].map(named);
    let mut story = finished(&east);
    let held = story.deploys("A", &east, &north, "A");
    story.update(&held, &north, &east);
    story.starts("A");
    story.is("FAILED");
    story.stack_status = "UPDATE_ROLLBACK_IN_PROGRESS";
    story.update(&held, &east, &north);
    story.stack_status = "UPDATE_ROLLBACK_COMPLETE_CLEANUP_IN_PROGRESS";
    story.delete("A", &east);
    story.makes_no_call();

    assert_eq!(story.deploys(&held, &north, &west, "A"), WEST);

    assert_eq!(story.cleans_up(WEST, &west), "us-west-2");
}
