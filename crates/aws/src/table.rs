//! What every kind of item has in common.

use std::collections::HashMap;
use std::str::FromStr;

use aws_sdk_dynamodb::operation::put_item::builders::PutItemFluentBuilder;
use aws_sdk_dynamodb::operation::query::builders::QueryFluentBuilder;
use aws_sdk_dynamodb::operation::update_item::builders::UpdateItemFluentBuilder;
use aws_sdk_dynamodb::types::AttributeValue;
use longhaul_core::Time;
use longhaul_engine::ports::Fault;

use crate::Aws;
use crate::error::{fault, none_if_code};

pub(crate) type Item = HashMap<String, AttributeValue>;

pub(crate) const CONDITION_FAILED: &str = "ConditionalCheckFailedException";

pub(crate) fn item_key(pk: impl Into<String>, sk: impl Into<String>) -> Item {
    Item::from([("pk".to_owned(), text(pk)), ("sk".to_owned(), text(sk))])
}

pub(crate) fn text(value: impl Into<String>) -> AttributeValue {
    AttributeValue::S(value.into())
}

pub(crate) fn number(value: impl Into<i128>) -> AttributeValue {
    AttributeValue::N(value.into().to_string())
}

pub(crate) fn millis(time: Time) -> AttributeValue {
    number(time.millis())
}

/// For the attribute `expires`, which DynamoDB reads in seconds.
pub(crate) fn expiry(time: Time) -> AttributeValue {
    number(time.millis() / 1000 + 1)
}

pub(crate) fn malformed(attribute: &str) -> Fault {
    Fault(format!("an item in the table has a missing or malformed `{attribute}`"))
}

pub(crate) fn parse_number<T: FromStr>(value: &AttributeValue) -> Option<T> {
    value.as_n().ok()?.parse().ok()
}

pub(crate) fn take_text(item: &mut Item, attribute: &str) -> Result<String, Fault> {
    match item.remove(attribute) {
        Some(AttributeValue::S(text)) => Ok(text),
        _ => Err(malformed(attribute)),
    }
}

pub(crate) fn read_number<T: FromStr>(item: &Item, attribute: &str) -> Result<Option<T>, Fault> {
    let parse = |value| parse_number(value).ok_or_else(|| malformed(attribute));
    item.get(attribute).map(parse).transpose()
}

impl Aws {
    /// A consistent read.
    pub(crate) async fn get_item(&self, key: Item) -> Result<Option<Item>, Fault> {
        let get = self.clients.dynamodb().get_item().table_name(&self.table);
        let output = get.set_key(Some(key)).consistent_read(true).send().await;
        Ok(output.map_err(fault("DynamoDB GetItem"))?.item)
    }

    pub(crate) async fn delete_item(&self, key: Item) -> Result<(), Fault> {
        let delete = self.clients.dynamodb().delete_item().table_name(&self.table);
        delete.set_key(Some(key)).send().await.map(drop).map_err(fault("DynamoDB DeleteItem"))
    }

    pub(crate) fn put_item(&self, key: Item) -> PutItemFluentBuilder {
        self.clients.dynamodb().put_item().table_name(&self.table).set_item(Some(key))
    }

    pub(crate) fn update_item(&self, key: Item) -> UpdateItemFluentBuilder {
        self.clients.dynamodb().update_item().table_name(&self.table).set_key(Some(key))
    }

    pub(crate) fn query(&self) -> QueryFluentBuilder {
        self.clients.dynamodb().query().table_name(&self.table)
    }
}

/// The attributes that the update asked to have returned, or `None` if its condition failed.
pub(crate) async fn send_update(update: UpdateItemFluentBuilder) -> Result<Option<Item>, Fault> {
    let output = none_if_code(CONDITION_FAILED, "DynamoDB UpdateItem", update.send().await)?;
    Ok(output.map(|output| output.attributes.unwrap_or_default()))
}

/// The query's first `limit` items, from as many pages as that takes.
pub(crate) async fn first_items(
    query: QueryFluentBuilder,
    limit: usize,
) -> Result<Vec<Item>, Fault> {
    // A filter is applied after a page's limit, so small pages would take many requests.
    let least = if query.get_filter_expression().is_some() { 25 } else { 1 };
    let query = query.limit(i32::try_from(limit).unwrap_or(i32::MAX).max(least));
    let mut items = Vec::new();
    let mut from = None;
    loop {
        let page = query.clone().set_exclusive_start_key(from).send().await;
        let page = page.map_err(fault("DynamoDB Query"))?;
        items.extend(page.items.unwrap_or_default());
        from = page.last_evaluated_key.filter(|key| !key.is_empty());
        if from.is_none() || items.len() >= limit {
            items.truncate(limit);
            return Ok(items);
        }
    }
}
