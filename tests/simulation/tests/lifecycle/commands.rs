//! What the CLI is told.

use std::time::Duration;

use longhaul_core::control::{Command, CommandReply};

use super::*;

#[test]
fn a_rollback_is_listed_above_an_update_that_began_in_the_same_second() {
    let (world, stack) = scene();
    stack.deploy(Template::of(Database::polled())).is(CreateComplete);
    let mut ties = 0;
    for attempt in 0..20 {
        world.run_for(minutes(10));
        // The Update's event comes just before its rollback's.
        world.arrange(Effect::Request, [Mishap::Delay(Duration::from_millis(4500 + 20 * attempt))]);
        let update = Template::of(Database::polled().sized("large").takes(Update, minutes(5)));
        stack.deploy(update.failing_after(seconds(1))).is(UpdateRollbackComplete);
        world.run_for(minutes(1));

        let list = Command::List { stack: None, ended: true, limit: 2 };
        let CommandReply::Operations(views) = world.command(&list) else { panic!("no list") };

        assert_eq!((views[0].is_rollback, views[1].is_rollback), (true, false), "{attempt}");
        ties += usize::from(views[0].started_at == views[1].started_at);
    }
    assert!(ties > 0);
    world.check();
}

#[test]
fn a_command_whose_write_seemed_to_fail_does_not_claim_that_nothing_changed() {
    let (world, stack) = scene();
    stack.begin_deploy(Template::of(slow_database().takes(Create, minutes(15))));
    world.run_for(minutes(5));
    let operation_id = world.jobs()[0].operation_id.parse().unwrap();
    world.arrange(Effect::Save, [Mishap::FailAfter]);
    // Another function then writes the record before the command has read it again.
    world.deliver_again(&world.requests()[0]);

    let reply = world.command(&Command::Cancel { operation_id });

    assert!(
        matches!(&reply, CommandReply::Refused(why) if why.contains("by this command")),
        "{reply:?}"
    );
    stack.wait().is(RollbackComplete).saying("longhaul cancel");
    world.check();
}
