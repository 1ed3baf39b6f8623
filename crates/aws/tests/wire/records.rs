use longhaul_core::{ResourceKey, Secret};
use longhaul_engine::ports::{Encoded, Fault, Records, Version};
use serde_json::json;

use crate::server::{Act, Request, Server, error, ok, respond};

const SMALL: usize = 16 * 1024;
const LARGE: usize = SMALL + 1;

fn key() -> ResourceKey {
    ResourceKey { stack_id: "stack".into(), logical_id: "Db".into() }
}

fn conflict() -> Act {
    error(400, "ConditionalCheckFailedException")
}

fn item(version: &str) -> Act {
    respond(200, json!({"Item": {"version": {"S": version}}}))
}

fn no_such_key() -> Act {
    respond(404, "<Error><Code>NoSuchKey</Code></Error>")
}

/// Saves a record of `size` bytes over one that is in S3.
async fn save(size: usize, script: Vec<Act>) -> (Result<Option<Version>, Fault>, Vec<Request>) {
    let server = Server::following(script);
    let record = Encoded { json: Secret::new("x".repeat(size)), due_at: None, expires_at: None };
    let saved = server.aws().save(&key(), &record, Some(&Version("records/old".into()))).await;
    (saved, server.requests())
}

fn summaries(requests: &[Request]) -> Vec<String> {
    requests.iter().map(Request::summary).collect()
}

#[tokio::test]
async fn a_small_record_is_in_its_item_and_the_old_object_goes() {
    let (saved, requests) = save(SMALL, vec![ok(), respond(204, "")]).await;
    assert_eq!(summaries(&requests), ["POST /", "DELETE /bucket/records/old"]);
    let item = &requests[0].json()["Item"];
    assert_eq!(item["record"]["S"].as_str().unwrap().len(), SMALL);
    assert_eq!(item["version"]["S"], saved.unwrap().unwrap().0);
}

#[tokio::test]
async fn a_large_record_is_stored_before_it_is_named() {
    let (saved, requests) = save(LARGE, vec![respond(200, ""), ok(), respond(204, "")]).await;
    let put = format!("PUT /bucket/{}", saved.unwrap().unwrap().0);
    assert_eq!(summaries(&requests), [&put, "POST /", "DELETE /bucket/records/old"]);
    assert_eq!(requests[0].body.len(), LARGE);
    assert!(requests[1].json()["Item"]["record"].is_null());
}

#[tokio::test]
async fn a_writer_that_loses_deletes_only_its_own_object() {
    let (saved, requests) = save(LARGE, vec![respond(200, ""), conflict(), respond(204, "")]).await;
    assert_eq!(saved, Ok(None));
    let put = requests[0].summary();
    assert_eq!(summaries(&requests), [&put, "POST /", &put.replace("PUT", "DELETE")]);
}

#[tokio::test]
async fn a_write_that_may_have_succeeded_is_no_conflict_and_deletes_nothing() {
    let (saved, requests) = save(LARGE, vec![respond(200, ""), Act::HangUp, conflict()]).await;
    assert!(saved.is_err(), "{saved:?}");
    assert_eq!(summaries(&requests)[1..], ["POST /", "POST /"]);
}

#[tokio::test]
async fn an_object_that_cannot_be_deleted_does_not_undo_the_write() {
    let denied = respond(403, "<Error><Code>AccessDenied</Code></Error>");
    assert!(matches!(save(SMALL, vec![ok(), denied]).await.0, Ok(Some(_))));
}

#[tokio::test]
async fn a_fault_gives_the_code_but_not_the_message() {
    let (saved, _) = save(SMALL, vec![error(400, "ValidationException")]).await;
    assert_eq!(saved, Err(Fault("DynamoDB PutItem failed: ValidationException".into())));
}

#[tokio::test]
async fn a_reader_that_is_overtaken_reads_the_item_again() {
    let script = [item("records/1"), no_such_key(), item("records/2"), respond(200, "second")];
    let (json, version) = Server::following(script).aws().load(&key()).await.unwrap().unwrap();
    assert_eq!((json.expose().as_str(), version.0.as_str()), ("second", "records/2"));
}

#[tokio::test]
async fn a_lost_object_is_a_fault_and_not_an_absent_record() {
    let script = [item("records/1"), no_such_key(), item("records/1")];
    let Fault(text) = Server::following(script).aws().load(&key()).await.unwrap_err();
    assert!(text.contains("records/1 is missing"), "{text}");
}

#[tokio::test]
async fn a_batch_that_is_throttled_in_part_is_finished_and_keeps_its_order() {
    let keys = ["A", "B"].map(|id| ResourceKey { logical_id: id.into(), ..key() });
    let stored = |id: &str| json!({"pk": {"S": "stack"}, "sk": {"S": format!("resource#{id}")}});
    let record = |id: &str| {
        let mut item = stored(id);
        item["record"] = json!({"S": id});
        json!({"table": [item]})
    };
    let left = json!({"table": {"Keys": [stored("A")]}});
    let server = Server::following([
        respond(200, json!({"Responses": record("B"), "UnprocessedKeys": left})),
        respond(200, json!({"Responses": record("A")})),
    ]);
    let records = server.aws().load_all(&keys).await.unwrap();
    assert_eq!(records, ["A", "B"].map(|json| Secret::new(json.to_owned())));
    assert_eq!(server.requests()[1].json()["RequestItems"]["table"]["Keys"], left["table"]["Keys"]);
}
