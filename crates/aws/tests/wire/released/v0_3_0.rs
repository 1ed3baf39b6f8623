//! The kinds of item that release 0.3.0 added.

use longhaul_core::notice::Notice;
use longhaul_engine::ports::{KeptRuns, Notices};
use serde_json::{Value, json};

use super::table::{self, item_at, text};
use super::{assert_whole, at, key, operation};
use crate::server::Server;

fn table() -> Vec<Value> {
    serde_json::from_str(include_str!("../../released/table-0.3.0.json")).unwrap()
}

fn server() -> Server {
    Server::answering(|request| table::serve(&table(), request))
}

fn item_with(attribute: &str) -> Value {
    table().into_iter().find(|item| item.get(attribute).is_some()).unwrap()
}

fn notice() -> Notice {
    let notice = json!({
        "trouble": "FailedLate",
        "resource": key("Db"),
        "operation": operation("1"),
        "detail": "no disk",
        "at": at(0),
    });
    serde_json::from_value(notice).unwrap()
}

#[tokio::test]
async fn a_kept_run_is_found_until_it_is_forgotten() {
    let (server, item) = (server(), item_with("run"));
    let aws = server.aws();
    let [run] = &aws.kept_runs("shop", "Backfill").await.unwrap()[..] else { panic!("one run") };
    assert_whole(&json!(run), &item, "run");
    assert_eq!(aws.kept_run("shop", "Backfill", &run.work).await, Ok(Some(run.clone())));

    aws.forget_run("shop", "Backfill", &run.work).await.unwrap();
    let removal = server.requests().pop().unwrap().json();
    assert_eq!(item_at(&table(), &removal["Key"]), Some(item));
}

/// Otherwise a notice that is tried again after an upgrade would use up a second allowance.
#[tokio::test]
async fn a_notice_claims_the_allowance_that_it_holds() {
    let (server, notice) = (server(), notice());
    server.aws().claim(&notice.allowances().next().unwrap(), &notice.id()).await.unwrap();

    let put = server.requests().pop().unwrap().json();
    let item = item_with("notice_id");
    assert_eq!(item_at(&table(), &put["Item"]).as_ref(), Some(&item));
    assert_eq!(text(&put["Item"], "notice_id"), text(&item, "notice_id"));
}
