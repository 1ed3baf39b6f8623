//! Serves a table's items, and stores nothing.

use serde_json::{Value, json};

use crate::server::{Act, Request, ok, respond};

pub fn text<'a>(item: &'a Value, attribute: &str) -> &'a str {
    item[attribute]["S"].as_str().unwrap()
}

pub fn item_at(table: &[Value], key: &Value) -> Option<Value> {
    table.iter().find(|item| item["pk"] == key["pk"] && item["sk"] == key["sk"]).cloned()
}

pub fn serve(table: &[Value], request: &Request) -> Act {
    let (action, request) = (request.action(), request.json());
    let get = |key| item_at(table, key).map(unexpired);
    let item = get(&request["Key"]);
    match action {
        "getitem" => respond(200, json!({"Item": item})),
        "batchgetitem" => {
            let keys = request["RequestItems"]["table"]["Keys"].as_array().unwrap();
            let items: Vec<_> = keys.iter().filter_map(get).collect();
            respond(200, json!({"Responses": {"table": items}}))
        }
        "updateitem" => {
            assert!(meets(item.as_ref().unwrap(), &request["ConditionExpression"], &request));
            respond(200, json!({"Attributes": item}))
        }
        "query" => {
            let conditions = ["KeyConditionExpression", "FilterExpression"];
            let matches =
                |item: &Value| conditions.iter().all(|name| meets(item, &request[name], &request));
            let items: Vec<_> = table.iter().cloned().map(unexpired).filter(matches).collect();
            respond(200, json!({"Items": items}))
        }
        _ => ok(),
    }
}

/// Views are kept for 30 days, and these tests are kept for longer.
fn unexpired(mut item: Value) -> Value {
    if let Some(expires) = item.get_mut("expires") {
        *expires = json!({"N": i64::MAX.to_string()});
    }
    item
}

/// Whether the item meets a condition such as `pk = :pk AND sk < :place`.
fn meets(item: &Value, condition: &Value, request: &Value) -> bool {
    let holds = |clause: &str| {
        if let Some(name) = clause.strip_prefix("attribute_exists(") {
            return item.get(name.trim_end_matches(')')).is_some();
        }
        let [name, operator, value] = clause.split(' ').collect::<Vec<_>>()[..] else {
            panic!("this test cannot evaluate {clause}")
        };
        let ordered = |value: &Value| {
            let number = value["N"].as_str().map(|number| number.parse::<i64>().unwrap());
            (number, value["S"].as_str().map(str::to_owned))
        };
        let value = ordered(&request["ExpressionAttributeValues"][value]);
        item.get(name).map(ordered).is_some_and(|stored| match operator {
            "=" => stored == value,
            "<" => stored < value,
            "<=" => stored <= value,
            ">" => stored > value,
            ">=" => stored >= value,
            _ => panic!("this test cannot evaluate {clause}"),
        })
    };
    condition.as_str().is_none_or(|condition| condition.split(" AND ").all(holds))
}
