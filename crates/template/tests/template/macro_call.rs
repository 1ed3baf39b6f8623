//! The transform as CloudFormation calls it.

use longhaul_template::{MacroRequest, Options};
use serde_json::{Value, json};

use crate::support::*;

fn respond(request: &str) -> String {
    let request: MacroRequest = serde_json::from_str(request).unwrap();
    serde_json::to_string(&request.respond("blue")).unwrap()
}

fn call(request: Value) -> Value {
    serde_json::from_str(&respond(&request.to_string())).unwrap()
}

#[test]
fn the_macro_and_expand_agree() {
    let text = "
Transform: LonghaulBlue
Parameters:
  Zones: {Type: CommaDelimitedList}
  Count: {Type: Number}
  Password: {Type: String, NoEcho: true}
Metadata: {Longhaul: {Limits: {AWS::SSM::Parameter: !Ref Count}}}
Resources:
  Second: {Type: AWS::SSM::Parameter, Properties: {Value: !GetAtt Db.Host}}
  First: {Type: AWS::SSM::Parameter}
  Fn: {Type: AWS::Lambda::Function}
  Db:
    Type: Custom::Db
    Properties:
      Longhaul: {OnEvent: !Ref Fn, Timeouts: {Create: 8h, Delete: 2h}}
      Uses: [!Ref Zones, !Ref Count, !Ref Password]";
    let response = call(json!({
        "region": "eu-west-1",
        "accountId": "123456789012",
        "transformId": "123456789012::LonghaulBlue",
        "params": {},
        "requestId": "request-1",
        "templateParameterValues": {"Zones": ["a", "b"], "Count": 1, "Password": "****"},
        "fragment": value(text),
    }));
    let options = Options {
        salt: Some("request-1".into()),
        backend: "blue".into(),
        macro_name: "LonghaulBlue".into(),
        ..given(&[("Zones", "a, b"), ("Count", "1")])
    };
    let expanded = expand_with(text, &options);
    assert_ne!(expanded, value(text));
    assert_eq!(
        response,
        json!({"requestId": "request-1", "status": "success", "fragment": expanded})
    );
}

#[test]
fn the_fragment_keeps_its_digits_and_its_order() {
    let fragment = r#"{"Resources":{"B":{"Version":1.10},"A":{"Size":123456789012345678901234}}}"#;
    let response = respond(&format!(r#"{{"requestId":"r","fragment":{fragment}}}"#));
    assert_eq!(
        response,
        format!(r#"{{"requestId":"r","status":"success","fragment":{fragment}}}"#)
    );
}

#[test]
fn a_template_that_cannot_be_expanded_is_a_failure_with_the_reason() {
    for (fragment, reason) in [
        (
            value(&db("Timeouts: {Create: 169h}", "")),
            "Db: Timeouts.Create: \"169h\" is over the limit",
        ),
        (json!({"Size": "large"}), "top-level Transform"),
        (Value::Null, "empty"),
    ] {
        let response = call(json!({"requestId": "r", "fragment": fragment}));
        assert_eq!((&response["requestId"], &response["status"]), (&json!("r"), &json!("failure")));
        assert!(response["errorMessage"].as_str().unwrap().contains(reason), "{response}");
    }
}

#[test]
fn a_change_sets_placeholder_is_an_unknown_value() {
    let text = "
Parameters:
  Input: {Type: String, Default: plain}
  Names: {Type: CommaDelimitedList, Default: plain}
  Patience: {Type: String, Default: 1m}
  Width: {Type: Number, Default: 5}
Metadata: {Longhaul: {Limits: {X: !Ref Width}}}
Resources:
  A: {Type: X}
  B: {Type: X}
  Db: {Type: Custom::Db, Properties: {LONG, Input: !Ref Input, Names: !Ref Names}}
  Job: {Type: Custom::Job, Properties: {Longhaul: {OnEvent: h, Timeouts: {Create: !Ref Patience}}}}";
    let expand = |id: &str, text: &str, values: &Value| {
        let request =
            json!({"requestId": id, "fragment": value(text), "templateParameterValues": values});
        let response = call(request);
        assert_eq!(response["status"], "success", "{response}");
        response["fragment"]["Resources"].clone()
    };
    for placeholder in
        ["{{IntrinsicFunction:parent/Key/Fn::GetAtt}}", "{{changeSet:KNOWN_AFTER_APPLY}}"]
    {
        let written_in = text.replace("!Ref Input", &format!("'{placeholder}'"));
        for (text, values) in [
            (text, json!({"Input": placeholder})),
            (text, json!({"Names": ["known", placeholder]})),
            (&written_in, json!({})),
        ] {
            let [first, second] = ["first", "second"].map(|id| expand(id, text, &values));
            assert_ne!(handle_of(&first, "Db"), handle_of(&second, "Db"), "{values}");
        }
        let all = expand("r", text, &json!({"Patience": placeholder, "Width": placeholder}));
        let wait = handle_of(&all, "Job").replace("Handle", "Wait");
        assert_eq!(all[wait]["Properties"]["Timeout"], "43200");
        assert_eq!(all["B"]["DependsOn"], json!(["A"]));
    }
}

#[test]
fn relays_that_would_multiply_a_large_value_are_refused() {
    let text = db("Timeouts: {Delete: 12h}", "").replace("token", &"x".repeat(400_000));
    assert!(refusal(&text).message.starts_with("What the transform adds is over"));
}
