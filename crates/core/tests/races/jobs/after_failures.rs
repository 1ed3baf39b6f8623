//! What follows a failure: for the run that the resource has, and for those that it had before.

use longhaul_core::handler::CallId;
use longhaul_core::leftover::LeftoverChange;

use super::*;

/// The run's ID is its `Name`, and it runs again under that ID.
fn named(name: &str, size: &str) -> Value {
    let mut properties = job(size, &[("/Job/NewIds", json!(false))]);
    properties["Name"] = name.into();
    properties
}

#[test]
fn a_rollback_runs_again_if_a_lost_start_gave_the_resources_name() {
    for id in ["A", "arn:aws:etl:eu-west-1:111122223333:table/A"] {
        let (small, large) = (named("A", "small"), named("A", "large"));
        let mut story = creating(&small);
        story.starts(id);
        story.is("DONE");
        story.update(id, &small, &large);
        story.aws("Start", lost());

        story.update(id, &large, &small);

        assert_eq!(story.starts(id)["Parameters"]["Size"], "small");
        story.is("DONE");
        assert_eq!(story.outcome(), ("SUCCESS", id));
    }
}

#[test]
fn a_rollback_starts_nothing_if_a_lost_start_gave_another_name() {
    let (first, second) = (named("A", "small"), named("B", "small"));
    let mut story = finished(&first);
    story.update("A", &first, &second);
    story.aws("Start", lost());

    story.update("A", &second, &first);

    story.makes_no_call();
    assert_eq!(story.outcome(), ("SUCCESS", "A"));
}

#[test]
fn a_lost_start_of_a_new_run_leaves_the_old_run_standing() {
    let (small, large) = (job("small", &[]), job("large", &[]));
    let mut story = finished(&small);
    story.update("A", &small, &large);
    story.aws("Start", lost());

    // After --disable-rollback, CloudFormation may go back from the last good properties.
    story.update("A", &small, &small);

    story.makes_no_call();
    assert_eq!(story.outcome(), ("SUCCESS", "A"));
}

#[test]
fn what_was_retained_is_not_deleted_when_a_new_run_on_it_is_rolled_back() {
    let (first, second, again) = (named("A", "small"), named("B", "small"), named("A", "large"));
    let mut story = finished(&first);
    story.update("A", &first, &second);
    story.starts("B");
    story.is("DONE");
    story.update("B", &second, &again);
    story.starts("A");
    story.is("FAILED");
    story.update("B", &again, &second);

    story.delete("A", &again);

    story.makes_no_call();
    assert_eq!((story.last("Status"), &story.left_behind[..]), ("SUCCESS", &["A".to_owned()][..]));

    // It is still there when the same deployment is tried again.
    story.update("B", &second, &again);
    story.starts("A");
    story.is("FAILED");
    story.delete("A", &again);
    story.makes_no_call();
}

#[test]
fn a_failed_replacement_that_a_retry_picks_up_is_still_deleted() {
    let (first, second, retry) = (named("A", "small"), named("B", "small"), named("B", "large"));
    let mut story = finished(&first);
    for (properties, state) in [(&second, "FAILED"), (&retry, "DONE")] {
        story.update("A", &first, properties);
        story.starts("B");
        story.is(state);
    }

    story.delete("B", &retry);

    assert_eq!(story.aws("Delete", ok())["Parameters"]["Id"], "B");
}

#[test]
fn an_update_that_needs_no_run_promises_no_replacement_while_it_waits() {
    let handle = [("/WaitHandle", json!("http://127.0.0.1/handle"))];
    let mut all = [job("small", &[]), job("large", &[]), job("small", &handle)];
    all.iter_mut().for_each(|properties| properties["ServiceTimeout"] = "600".into());
    let [small, large, waited_for] = all;
    let mut story = finished(&small);
    story.update("A", &small, &large);
    story.starts("B");
    story.delete("B", &large);

    story.update("A", &small, &waited_for);
    story.wait_minutes(9);
    story.is("RUNNING");

    assert_eq!(story.outcome(), ("SUCCESS", "A"));
    story.aws("Stop", ok());
    story.is("STOPPED");
    assert_eq!(story.signals[0]["Status"], "SUCCESS");
}

#[test]
fn a_deleted_run_is_told_from_a_new_one_with_its_id_in_another_region() {
    for (region, status) in [("eu-west-1", "FAILED"), ("us-west-2", "SUCCESS")] {
        let kept = [("/Job/Start/Idempotent", json!(true)), ("/Job/Delete", json!(false))];
        let (first, second, mut third) = (job("1", &kept), job("2", &kept), job("3", &kept));
        third["Longhaul"]["Region"] = region.into();
        let mut story = finished(&first);
        story.update("A", &first, &second);
        story.starts("B");
        story.is("DONE");
        story.delete("A", &first);

        story.update("B", &second, &third);
        story.starts("A");
        story.wait_minutes(1);
        story.returns(json!({"Response": {"State": "DONE"}}));

        assert_eq!((story.responses.len(), story.last("Status")), (4, status));
    }
}

#[test]
fn a_rollback_is_not_refused_because_a_failed_update_had_gone_back_to_its_properties() {
    let waited_for = |size: &str| {
        let mut properties = named("A", size);
        properties["Longhaul"]["WaitHandle"] = format!("http://127.0.0.1/{size}").into();
        properties["Longhaul"]["Timeouts"] = json!({"Create": "8h", "Update": "8h"});
        properties
    };
    let (small, large) = (waited_for("small"), waited_for("large"));
    let mut story = finished(&small);
    story.stack_status = "UPDATE_IN_PROGRESS";
    story.update("A", &small, &large);
    story.starts("A");
    story.is("FAILED");
    story.update("A", &large, &small);
    assert!(story.last("Reason").contains("WaitHandle was used before"));

    story.stack_status = "UPDATE_ROLLBACK_IN_PROGRESS";
    for state in ["FAILED", "DONE"] {
        story.update("A", &small, &small);

        assert_eq!(story.starts("A")["Parameters"]["Size"], "small");
        story.is(state);
    }
}

#[test]
fn a_run_whose_delete_failed_comes_off_the_list_once_it_is_found_to_be_gone() {
    let properties = job("small", &[]);
    let mut story = finished(&properties);
    for code in ["InUse", "NotFound"] {
        story.delete("A", &properties);
        story.aws("Delete", refused(code));
    }

    let [LeftoverChange::Add(added), LeftoverChange::Remove(removed)] = &story.leftovers[..] else {
        panic!("{:?}", story.leftovers)
    };
    assert_eq!(added.leftover_id, *removed);
}

#[test]
fn a_new_run_may_take_a_name_that_a_delete_has_freed_unseen() {
    let (small, large) = (job("small", &[]), job("large", &[]));
    let mut story = finished(&small);
    story.update("A", &small, &large);
    story.starts("B");
    story.is("FAILED");
    story.delete("B", &large);
    story.aws("Delete", refused("Timeout"));

    story.update("A", &small, &large);
    story.starts("B");
    story.is("DONE");

    assert_eq!(story.outcome(), ("SUCCESS", "B"));
}

#[test]
fn a_rollback_undoes_a_failed_run_in_place_though_a_replacement_was_tried_since() {
    let (small, large, other) = (named("A", "small"), named("A", "large"), named("B", "large"));
    let mut story = finished(&small);
    for (from, to, id) in [(&small, &large, "A"), (&large, &other, "B")] {
        story.update("A", from, to);
        story.starts(id);
        story.is("FAILED");
    }

    story.stack_status = "UPDATE_ROLLBACK_IN_PROGRESS";
    story.update("A", &large, &small);

    assert_eq!(story.starts("A")["Parameters"]["Size"], "small");
}

#[test]
fn going_back_from_a_move_that_failed_promises_no_replacement() {
    let (home, mut away, mut back) = (named("A", "1"), named("A", "1"), named("A", "2"));
    away["Longhaul"]["Region"] = "us-west-2".into();
    back["Longhaul"]["WaitHandle"] = "http://127.0.0.1/handle".into();
    back["Longhaul"]["Timeouts"] = json!({"Update": "8h"});
    let mut story = finished(&home);
    story.update("A", &home, &away);
    story.aws("Start", refused("Invalid"));

    story.update("A", &away, &back);
    story.starts("A");
    story.wait_minutes(55);

    assert_eq!(story.outcome(), ("SUCCESS", "A"));
}

#[test]
fn an_update_that_is_cancelled_on_its_way_does_not_go_back_to_a_failed_create() {
    let (first, second) = (job("1", &[]), job("2", &[]));
    let retuned = job("2", &[("/Rollback", json!("background"))]);
    let mut story = creating(&first);
    story.starts("A");
    story.is("FAILED");
    story.update("A", &first, &second);
    story.starts("B");
    story.is("DONE");

    story.stack_status = "UPDATE_ROLLBACK_IN_PROGRESS";
    story.update("B", &second, &retuned);

    story.makes_no_call();
    assert_eq!(story.outcome(), ("SUCCESS", "B"));
}

#[test]
fn a_replacement_that_was_retained_after_it_failed_its_wait_condition_is_not_deleted() {
    let (first, second, again) = (waited_for("A", "1"), waited_for("B", "2"), waited_for("B", "3"));
    let fails_late = |story: &mut Story, properties| {
        story.update("A", &first, properties);
        story.starts("B");
        story.wait_minutes(55);
        assert_eq!(story.outcome(), ("SUCCESS", "B"));
        story.is("FAILED");
    };
    let mut story = finished(&first);
    fails_late(&mut story, &second);
    story.update("A", &second, &first);
    fails_late(&mut story, &again);

    story.delete("B", &again);

    story.makes_no_call();
    assert_eq!(story.last("Status"), "SUCCESS");
}

#[test]
fn a_create_may_take_a_name_that_a_running_delete_has_freed() {
    let polling = json!({"Interval": "15m", "NoWait": "0"});
    let slow =
        job("small", &[("/Job/Delete/UntilError", json!("NotFound")), ("/Polling", polling)]);
    let mut story = finished(&job("small", &[]));
    story.delete("A", &slow);
    story.aws("Delete", ok());

    story.create(&job("small", &[]));
    story.starts("A");
    story.is("DONE");

    assert_eq!(story.outcome(), ("SUCCESS", "A"));
}

#[test]
fn a_delete_that_has_waited_for_a_new_run_still_waits_for_iam() {
    let properties = job("small", &[("/Job/Stop", json!(false))]);
    let mut story = creating(&properties);
    story.starts("A");
    story.delete(INVENTED, &properties);

    for result in [refused("NotFound"), refused("AccessDenied"), ok()] {
        story.aws("Delete", result);
    }

    assert_eq!(story.last("Status"), "SUCCESS");
}

/// Like `named`, under a wait condition.
fn waited_for(name: &str, handle: &str) -> Value {
    let mut properties = named(name, "small");
    properties["Longhaul"]["WaitHandle"] = format!("http://127.0.0.1/{handle}").into();
    properties["Longhaul"]["Timeouts"] = json!({"Create": "8h", "Update": "8h"});
    properties
}

#[test]
fn a_rollback_is_not_refused_because_its_cancelled_update_was_taken_for_one() {
    let [first, failed, fixed, cancelled] = ["1", "2", "3", "4"].map(|it| {
        let mut properties = waited_for("A", it);
        properties["Size"] = it.into();
        properties
    });
    let mut story = finished(&first);
    for (from, to, state) in [(&first, &failed, "FAILED"), (&failed, &fixed, "DONE")] {
        story.update("A", from, to);
        story.starts("A");
        story.is(state);
    }
    story.stack_status = "UPDATE_ROLLBACK_IN_PROGRESS";
    story.update("A", &fixed, &cancelled);

    story.update("A", &cancelled, &fixed);

    assert!(!story.responses.iter().any(|it| it["Reason"].to_string().contains("used before")));
}

#[test]
fn a_run_that_is_named_too_late_does_not_take_the_place_of_the_resources_own() {
    let (first, second) = (waited_for("A", "1"), waited_for("B", "2"));
    let mut story = finished(&first);
    story.update("A", &first, &second);
    story.wait_minutes(55);
    story.starts("B");
    story.is("DONE");
    assert_eq!(story.signals.last().unwrap()["Status"], "FAILURE");

    story.delete("A", &first);

    assert_eq!(story.aws("Delete", ok())["Parameters"]["Id"], "A");
}

#[test]
fn the_values_of_a_run_are_kept_while_the_stack_may_have_gone_back_past_its_replacements() {
    let reading = |size| job(size, &[("/Job/Delete/With/Pool", json!("Start.Run.Pool"))]);
    let [first, second, third] = ["1", "2", "3"].map(reading);
    let mut story = finished(&first);
    story.stack_status = "AccessDenied";
    for (id, from, to, new) in [("A", &first, &second, "B"), ("B", &second, &third, "C")] {
        story.update(id, from, to);
        story.starts(new);
        story.is("DONE");
    }
    for (id, properties) in [("B", &second), ("C", &third)] {
        story.delete(id, properties);
        story.aws("Delete", ok());
    }

    assert_eq!(story.resource.expires_at(), None);
}

#[test]
fn an_update_that_turns_into_a_create_makes_the_replacement_that_it_has_promised() {
    let [first, second, third] = ["1", "2", "3"].map(|size| {
        let mut properties =
            job(size, &[("/WaitHandle", format!("http://127.0.0.1/{size}").into())]);
        properties["ServiceTimeout"] = "300".into();
        properties["Longhaul"]["Timeouts"] = json!({"Create": "20m"});
        properties
    });
    let mut story = creating(&first);
    story.starts("A");
    // The first run is slow to stop, and holds up the next two requests.
    story.create(&second);
    story.wait_minutes(5);
    let never_made = story.last("PhysicalResourceId").to_owned();
    story.update(&never_made, &second, &third);
    story.wait_minutes(5);
    let promised = story.last("PhysicalResourceId").to_owned();
    story.is("STOPPED");
    story.starts("B");
    story.is("DONE");

    story.delete(&never_made, &second);
    story.makes_no_call();
    story.delete(&promised, &third);
    assert_eq!(story.aws("Delete", ok())["Parameters"]["Id"], "B");
}

#[test]
fn a_namesake_in_another_region_does_not_take_a_late_named_run_off_the_list() {
    let (first, second, mut moved) =
        (waited_for("A", "1"), waited_for("B", "2"), waited_for("B", "3"));
    moved["Longhaul"]["Region"] = "us-west-2".into();
    let mut story = finished(&first);
    story.update("A", &first, &second);
    story.wait_minutes(55);
    story.starts("B");
    story.is("DONE");

    story.update("A", &second, &moved);
    story.starts("B");
    story.is("DONE");

    assert_eq!(story.outcome(), ("SUCCESS", "B@111122223333:us-west-2"));
}

#[test]
fn a_retry_that_is_taken_for_a_rollback_does_not_pass_on_a_failed_run() {
    let [first, second, third] = ["1", "2", "3"].map(|size| named("A", size));
    let mut story = finished(&first);
    story.stack_status = "AccessDenied";
    for (from, to) in [(&first, &second), (&second, &third)] {
        story.update("A", from, to);
        story.starts("A");
        story.is("FAILED");
    }

    story.update("A", &first, &third);

    assert_eq!(story.starts("A")["Parameters"]["Size"], "3");
}

#[test]
fn a_failed_replacement_is_deleted_though_an_abandoned_retry_has_named_it_again() {
    let [first, second, retry] = [("A", "1"), ("B", "1"), ("B", "2")].map(|(name, size)| {
        let mut properties = named(name, size);
        properties["Longhaul"]["Job"]["Start"]["Idempotent"] = true.into();
        properties
    });
    for delete_comes_first in [true, false] {
        let mut story = finished(&first);
        story.update("A", &first, &second);
        story.starts("B");
        story.is("FAILED");
        story.update("A", &first, &retry);
        story.aws("Start", lost());
        story.update("A", &retry, &first);

        if delete_comes_first {
            story.delete("B", &second);
        }
        story.starts("B");
        story.is("DONE");
        if !delete_comes_first {
            story.delete("B", &second);
        }

        assert_eq!(story.aws("Delete", ok())["Parameters"]["Id"], "B");
    }
}

#[test]
fn a_reply_after_a_deletes_timeout_still_shows_that_the_run_is_gone() {
    let properties = job("small", &[("/Timeouts/Delete", json!("1m"))]);
    let (mut story, call) = (finished(&properties), CallId(String::new()));
    story.delete("A", &properties);
    story.resource.begin_call(&call, story.now).unwrap();
    story.wait_minutes(2);

    let reply = Reply::Returned(Secret::new(ok().to_string().into()));
    story.resource.finish_call(&call, &reply, story.now);
    story.wait_minutes(0);

    assert_eq!(story.outcome(), ("FAILED", "A"));
    let [LeftoverChange::Add(listed), LeftoverChange::Remove(withdrawn)] = &story.leftovers[..]
    else {
        panic!("{:?}", story.leftovers)
    };
    assert_eq!(listed.leftover_id, *withdrawn);
    story.delete("A", &properties);
    story.makes_no_call();
    assert_eq!(story.outcome(), ("SUCCESS", "A"));
}

#[test]
fn a_run_is_listed_if_only_its_failed_update_had_a_delete() {
    let mut kept = named("A", "small");
    kept["Longhaul"]["Job"]["Delete"] = false.into();
    let mut story = finished(&kept);
    story.update("A", &kept, &named("A", "large"));
    story.starts("A");
    story.is("FAILED");

    story.delete("A", &kept);

    story.makes_no_call();
    assert_eq!((story.outcome(), &story.left_behind[..]), (("SUCCESS", "A"), &["A".into()][..]));
}

#[test]
fn a_run_is_listed_if_only_one_of_its_failed_tries_had_a_delete() {
    let (small, large) = (named("A", "small"), named("B", "large"));
    let mut kept = large.clone();
    kept["Longhaul"]["Job"]["Delete"] = false.into();
    for tries in [[&kept, &large], [&large, &kept]] {
        let mut story = finished(&small);
        story.stack_status = "UPDATE_IN_PROGRESS";
        for properties in tries {
            story.update("A", &small, properties);
            story.starts("B");
            story.is("FAILED");
        }

        story.delete("B", &kept);

        story.makes_no_call();
        assert_eq!(story.left_behind, ["B"]);
    }
}

#[test]
fn the_delete_of_a_first_try_passes_once_a_lost_retry_has_named_the_same_run() {
    let mut properties = named("A", "small");
    properties["Longhaul"]["Job"]["Start"]["Idempotent"] = true.into();
    let mut story = creating(&properties);
    story.starts("A");
    story.is("FAILED");
    story.create(&properties);
    story.aws("Start", lost());
    story.delete(INVENTED, &properties);
    story.delete("A", &properties);
    story.responses.clear();

    story.starts("A");
    story.is("DONE");

    assert_eq!(story.aws("Delete", ok())["Parameters"]["Id"], "A");
    assert_eq!(story.responses.iter().map(|it| &it["Status"]).collect::<Vec<_>>(), ["SUCCESS"; 2]);
}

#[test]
fn a_retained_run_is_still_told_from_a_namesake_once_its_values_are_dropped() {
    let west = job("huge", &[("/Region", json!("us-west-2"))]);
    let [small, medium, large] = ["small", "medium", "large"].map(|it| job(it, &[]));
    let mut story = finished(&small);
    story.stack_status = "UPDATE_IN_PROGRESS";
    story.update("A", &small, &medium);
    story.starts("B");
    story.is("DONE");
    story.update("B", &medium, &large);
    story.starts("C");
    story.is("FAILED");
    story.stack_status = "UPDATE_ROLLBACK_COMPLETE_CLEANUP_IN_PROGRESS";
    story.delete("C", &large);
    story.aws("Delete", ok());
    story.wait_minutes(50 * 60);
    story.stack_status = "UPDATE_IN_PROGRESS";

    story.update("B", &medium, &west);
    story.starts("A");
    story.is("DONE");

    assert_eq!(story.outcome(), ("SUCCESS", "A@111122223333:us-west-2"));
}

#[test]
fn a_failed_replacement_keeps_its_values_for_a_delete_that_comes_days_later() {
    let reads_start = [("/Job/Delete/With/Pool", json!("Start.Run.Pool"))];
    let [small, medium, large] = ["small", "medium", "large"].map(|it| job(it, &reads_start));
    let mut story = finished(&small);
    story.stack_status = "UPDATE_IN_PROGRESS";
    for (id, properties) in [("B", &medium), ("C", &large)] {
        story.update("A", &small, properties);
        story.starts(id);
        story.is("FAILED");
    }
    story.delete("C", &large);
    story.aws("Delete", ok());
    story.wait_minutes(50 * 60);

    story.delete("B", &medium);

    assert_eq!(story.aws("Delete", ok())["Parameters"], json!({"Id": "B", "Pool": "p"}));
}

#[test]
fn a_delete_that_times_out_behind_a_look_up_reports_nothing() {
    let read = ("/Job/Start/Read", json!({"Call": "etl:Describe"}));
    let properties = job("small", &[read, ("/Timeouts/Delete", json!("1m"))]);
    let mut story = creating(&properties);
    story.resource.begin_call(&CallId(String::new()), story.now).unwrap();

    story.delete(INVENTED, &properties);
    story.wait_minutes(1);

    assert!(story.last("Reason").contains("timed out"));
    assert_eq!(story.left_behind, [""; 0]);
}

#[test]
fn a_rolled_back_run_is_listed_if_it_took_its_name_from_an_unfinished_delete() {
    let [first, second] = ["A", "B"].map(|name| {
        let mut properties = named(name, "small");
        properties["Longhaul"]["Job"]["Delete"]["Until"] = "Poll.State == 'GONE'".into();
        properties["Longhaul"]["Timeouts"]["Delete"] = "5h".into();
        properties
    });
    let mut story = finished(&first);
    story.stack_status = "UPDATE_IN_PROGRESS";
    story.update("A", &first, &second);
    story.starts("B");
    story.is("DONE");
    story.delete("A", &first);
    story.aws("Delete", ok());
    story.wait_minutes(60);
    story.update("B", &second, &first);
    story.is("DONE");
    story.starts("A");
    story.stack_status = "UPDATE_ROLLBACK_IN_PROGRESS";

    story.update("B", &first, &second);
    story.is("DONE");

    assert_eq!((story.outcome(), &story.left_behind[..]), (("SUCCESS", "B"), &["A".into()][..]));
}

#[test]
fn a_rollback_runs_again_if_a_lost_start_gave_the_name_of_the_original() {
    let (first, second, back) = (named("A", "small"), named("B", "small"), named("A", "large"));
    let mut story = finished(&first);
    story.stack_status = "UPDATE_IN_PROGRESS";
    story.update("A", &first, &second);
    story.starts("B");
    story.is("DONE");
    story.update("B", &second, &back);
    story.aws("Start", lost());

    story.stack_status = "UPDATE_ROLLBACK_IN_PROGRESS";
    story.update("A", &back, &first);

    assert_eq!(story.starts("A")["Parameters"]["Size"], "small");
}

#[test]
fn a_create_shows_that_a_rolled_back_replacement_got_no_delete() {
    let (small, large) = (job("small", &[]), job("large", &[]));
    let mut story = finished(&small);
    story.update("A", &small, &large);
    story.starts("B");
    story.is("DONE");
    story.stack_status = "UPDATE_ROLLBACK_IN_PROGRESS";
    story.update("A", &large, &small);
    assert_eq!(story.left_behind, [""; 0]);

    story.wait_minutes(60);
    story.create(&small);

    assert_eq!(story.left_behind, ["B"]);
}

#[test]
fn a_retained_run_is_not_deleted_when_the_revert_that_brought_it_back_was_cancelled_at_once() {
    let (small, large) = (job("small", &[]), job("large", &[]));
    for (status, is_spared) in
        [("UPDATE_ROLLBACK_COMPLETE_CLEANUP_IN_PROGRESS", true), ("DELETE_IN_PROGRESS", false)]
    {
        let mut story = finished(&small);
        story.update("A", &small, &large);
        story.starts("B");
        story.is("DONE");
        story.stack_status = "UPDATE_ROLLBACK_IN_PROGRESS";
        story.update("B", &large, &small);
        assert_eq!(story.outcome(), ("SUCCESS", "A"));
        story.stack_status = status;

        story.delete("A", &small);

        assert_eq!(story.returns(ok()).is_none(), is_spared, "{status}");
        assert_eq!(story.left_behind.len(), usize::from(is_spared), "{status}");
    }
}

#[test]
fn a_failed_try_is_deleted_if_the_rollback_that_went_back_to_it_gave_another_id() {
    let (first, second) = (named("A", "small"), named("B", "small"));
    let mut story = finished(&first);
    // With --disable-rollback, one Update fails, and so does the revert that follows it.
    for (id, old, new, name) in [("A", &first, &second, "B"), ("B", &second, &first, "A")] {
        story.stack_status = "UPDATE_IN_PROGRESS";
        story.update(id, old, new);
        story.starts(name);
        story.is("FAILED");
        assert_eq!(story.outcome(), ("FAILED", name));
    }
    story.stack_status = "UPDATE_ROLLBACK_IN_PROGRESS";
    story.update("A", &first, &first);
    story.starts("A");
    story.is("DONE");
    assert_eq!(story.outcome(), ("SUCCESS", "A"));
    story.stack_status = "UPDATE_ROLLBACK_COMPLETE_CLEANUP_IN_PROGRESS";

    story.delete("B", &second);

    assert_eq!(story.aws("Delete", ok())["Parameters"]["Id"], "B");
    assert!(story.left_behind.is_empty(), "{:?}", story.left_behind);
}
