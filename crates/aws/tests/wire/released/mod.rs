//! What each release stored is still read whole, and under the same keys.
//!
//! `tests/released` holds items and objects that the releases' code wrote. Never write those files
//! again: users' tables hold such items.

mod table;
mod v0_1_0;
mod v0_2_0;
mod v0_3_0;

use std::collections::BTreeMap;

use longhaul_core::{OperationId, ResourceKey, Time};
use serde_json::Value;

const STACK: &str =
    "arn:aws:cloudformation:us-east-1:111122223333:stack/shop/6f1c2a40-0b7e-11f1-9d2c-0a1b2c3d4e5f";

fn key(logical_id: &str) -> ResourceKey {
    ResourceKey { stack_id: STACK.into(), logical_id: logical_id.into() }
}

fn at(millis: i64) -> Time {
    Time::from_millis(1_798_884_000_000 + millis)
}

fn operation(digit: &str) -> OperationId {
    digit.repeat(32).parse().unwrap()
}

/// A later release may add fields to the JSON in an attribute, but loses none.
fn assert_whole(read: &Value, item: &Value, attribute: &str) {
    let stored: BTreeMap<String, Value> =
        serde_json::from_str(table::text(item, attribute)).unwrap();
    for (field, value) in stored {
        assert_eq!(read.get(&field), Some(&value), "{field}");
    }
}
