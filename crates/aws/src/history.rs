//! Operations' views. Each is kept twice, under its ID and under its stack, so that watching one
//! stack does not read every other stack's history.

use std::time::Duration;

use aws_sdk_dynamodb::types::AttributeValue;
use longhaul_core::OperationId;
use longhaul_core::time::hours;
use longhaul_core::view::OperationView;
use longhaul_engine::ports::{Clock, Fault};

use crate::Aws;
use crate::error::none_if_code;
use crate::table::{
    CONDITION_FAILED, Item, expiry, first_items, item_key, malformed, number, read_number,
    take_text, text,
};

const VIEW_TTL: Duration = hours(30 * 24);
/// An operation is archived a few times in all, so one partition of the index is enough.
const SHARD: &str = "0";

fn key_of(id: &OperationId) -> Item {
    item_key(format!("operation#{id}"), "view")
}

fn stack_partition(name: &str) -> String {
    format!("stack#{name}")
}

fn read_view(mut item: Item) -> Result<OperationView, Fault> {
    serde_json::from_str(&take_text(&mut item, "view")?).map_err(|_| malformed("view"))
}

impl Aws {
    pub(crate) async fn put_view(&self, view: &OperationView) -> Result<(), Fault> {
        let json = serde_json::to_string(view).map_err(|_| malformed("view"))?;
        let started: jiff::Timestamp = view.started_at.parse().map_err(|_| malformed("view"))?;
        let by_id = self
            .put_item(key_of(&view.operation_id))
            .item("history_shard", text(SHARD))
            .item("history_at", number(started.as_millisecond()));
        let by_stack = self.put_item(item_key(
            stack_partition(&view.stack_name),
            format!("{}#{}", view.started_at, view.operation_id),
        ));
        for put in [by_id, by_stack] {
            let put = put
                .item("view", text(&json))
                .item("stack_id", text(&view.resource.stack_id))
                .item("expires", expiry(self.now() + VIEW_TTL));
            let put = match view.status.has_ended() {
                true => put.item("has_ended", AttributeValue::Bool(true)),
                false => put.condition_expression("attribute_not_exists(has_ended)"),
            };
            none_if_code(CONDITION_FAILED, "DynamoDB PutItem", put.send().await)?;
        }
        Ok(())
    }

    pub(crate) async fn get_view(&self, id: &OperationId) -> Result<Option<OperationView>, Fault> {
        let Some(item) = self.get_item(key_of(id)).await? else { return Ok(None) };
        // An expired item lingers for days.
        let is_kept = read_number(&item, "expires")? > Some(self.now().millis() / 1000);
        is_kept.then(|| read_view(item)).transpose()
    }

    pub(crate) async fn list_views(
        &self,
        stack: Option<&str>,
        limit: usize,
    ) -> Result<Vec<OperationView>, Fault> {
        let query = self
            .query()
            .scan_index_forward(false)
            .filter_expression("expires > :now")
            .expression_attribute_values(":now", number(self.now().millis() / 1000));
        let of_stack = |name| {
            let query = query.clone().consistent_read(true).key_condition_expression("pk = :pk");
            query.expression_attribute_values(":pk", text(stack_partition(name)))
        };
        let query = match stack.map(|stack| (stack, stack.split('/').nth(1))) {
            Some((name, None)) => of_stack(name),
            Some((id, Some(name))) => of_stack(name)
                .filter_expression("expires > :now AND stack_id = :id")
                .expression_attribute_values(":id", text(id)),
            None => query
                .index_name("history")
                .key_condition_expression("history_shard = :shard")
                .expression_attribute_values(":shard", text(SHARD)),
        };
        first_items(query, limit).await?.into_iter().map(read_view).collect()
    }
}
