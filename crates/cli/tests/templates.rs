//! `longhaul expand` and `longhaul check`, run as a user runs them.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use longhaul_template::{MacroRequest, Template};
use serde_json::{Value, json};

const TEMPLATE: &str = "Transform: Longhaul
Parameters:
  Size: {Type: String, Default: small}
Resources:
  Fn: {Type: AWS::Lambda::Function, Properties: {Tags: [{Key: longhaul, Value: longhaul}]}}
  Db:
    Type: Custom::Db
    Properties:
      ServiceToken: token
      Longhaul: {OnEvent: !Ref Fn, Timeouts: {Create: 8h}}
      Size: !Ref Size
";

struct Run {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

fn start(arguments: &[&str]) -> Child {
    Command::new(env!("CARGO_BIN_EXE_longhaul"))
        .args(arguments)
        .env_remove("LONGHAUL_BACKEND")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

fn finish(mut child: Child, input: &str) -> Run {
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

fn longhaul(arguments: &[&str], input: &str) -> Run {
    finish(start(arguments), input)
}

fn as_json(run: &Run) -> Value {
    serde_json::from_str(&run.stdout).unwrap()
}

#[test]
fn expand_prints_the_format_that_it_read_unless_told_otherwise() {
    let yaml = longhaul(&["expand", "-"], TEMPLATE);
    assert_eq!((yaml.code, yaml.stderr.as_str()), (Some(0), ""));
    assert!(yaml.stdout.contains("\n  DbReady:\n"));
    let json = longhaul(&["expand", "-", "--format", "json"], TEMPLATE);
    assert_eq!(as_json(&json), Template::parse(&yaml.stdout).unwrap().to_value());
    assert_eq!(longhaul(&["expand", "-"], &json.stdout).stdout, json.stdout);
}

fn macro_result(template: &[u8], parameters: Value, backend: &str) -> Value {
    let request = json!({
        "requestId": "salt",
        "fragment": Template::parse(template).unwrap().to_value(),
        "templateParameterValues": parameters,
    });
    let request: MacroRequest = serde_json::from_str(&request.to_string()).unwrap();
    serde_json::to_value(request.respond(backend)).unwrap()["fragment"].take()
}

#[test]
fn expand_takes_what_the_macro_is_given_as_options() {
    let template = TEMPLATE.replace("token", "'{{resolve:ssm:token}}'");
    let arguments = "expand - --format=json --parameter Size=a=b --salt salt --backend blue";
    let run = longhaul(&arguments.split(' ').collect::<Vec<_>>(), &template);
    assert_eq!(as_json(&run), macro_result(template.as_bytes(), json!({"Size": "a=b"}), "blue"));
}

fn examples() -> Vec<PathBuf> {
    let folders = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples").read_dir().unwrap();
    let templates = folders.map(|folder| folder.unwrap().path().join("template.yaml"));
    let templates: Vec<_> = templates.filter(|path| path.is_file()).collect();
    assert!(!templates.is_empty());
    templates
}

#[test]
fn every_example_passes_check_and_expands_as_under_the_macro() {
    for path in examples() {
        let file = path.to_str().unwrap();
        let check = longhaul(&["check", file], "");
        assert_eq!(check.code, Some(0), "{}", check.stdout);
        let expanded = as_json(&longhaul(&["expand", file, "--format=json", "--salt=salt"], ""));
        let by_macro = macro_result(&std::fs::read(&path).unwrap(), json!({}), "longhaul");
        assert_eq!(expanded, by_macro, "{file}");
    }
}

#[test]
fn expand_prints_no_template_after_an_error() {
    for (arguments, input, start) in [
        (&["expand", "-"][..], TEMPLATE.replace("8h", "8"), "<stdin>:10:47: error: Db: Timeouts"),
        (
            &["expand", "-", "--parameter", "Sise=x"],
            TEMPLATE.into(),
            "<stdin>:2:1: error: The template has no",
        ),
        (
            &["expand", "missing.yaml"],
            String::new(),
            "missing.yaml: error: The file cannot be read",
        ),
    ] {
        let run = longhaul(arguments, &input);
        assert_eq!((run.code, run.stdout.as_str()), (Some(1), ""));
        assert!(run.stderr.starts_with(start), "{}", run.stderr);
    }
}

#[test]
fn expand_keeps_its_warnings_out_of_the_template() {
    let run =
        longhaul(&["expand", "-", "--format=json"], &TEMPLATE.replace(", Default: small", ""));
    assert!(as_json(&run)["Resources"]["DbReady"].is_object());
    assert!(run.stderr.contains("--parameter NAME=VALUE"), "{}", run.stderr);
}

#[test]
fn check_fails_for_errors_but_not_for_warnings() {
    let warned =
        longhaul(&["check", "-"], &TEMPLATE.replace("Timeouts: {Create: 8h}", "Optimistic: true"));
    assert_eq!(warned.code, Some(0));
    assert!(warned.stdout.ends_with("1 template checked: 0 errors, 1 warning\n"));
    let failed = longhaul(&["check", "-"], &TEMPLATE.replace("Timeouts", "Timeout"));
    assert_eq!(failed.code, Some(1));
    assert_eq!(
        failed.stdout,
        "<stdin>:10:36: error: Db: Timeout: unknown [bad-setting]
  fix: Did you mean Timeouts?
1 template checked: 1 error, 0 warnings
"
    );
}

#[test]
fn check_goes_on_after_a_file_that_it_cannot_read() {
    let run = longhaul(
        &["check", "--json", "missing.yaml", "-"],
        &TEMPLATE.replace("Timeouts", "Timeout"),
    );
    let found = as_json(&run);
    assert_eq!((run.code, &found[0]["code"]), (Some(1), &json!("unreadable")));
    assert_eq!(
        found[1],
        json!({
            "file": "-",
            "line": 10,
            "column": 36,
            "severity": "error",
            "code": "bad-setting",
            "message": "Db: Timeout: unknown",
            "fix": "Did you mean Timeouts?",
        })
    );
}

#[test]
fn a_closed_pipe_is_no_error() {
    for command in ["expand", "check"] {
        let mut child = start(&[command, "-"]);
        drop(child.stdout.take());
        let run = finish(child, TEMPLATE);
        assert_eq!((run.code, run.stderr.as_str()), (Some(0), ""));
    }
}

#[test]
fn check_compares_a_handlers_arn_with_the_region_and_account_given() {
    let template =
        TEMPLATE.replace("!Ref Fn", "'arn:aws:lambda:eu-west-1:111122223333:function:f'");
    for (arguments, code, text) in [
        ("check - --region eu-west-1 --account 111122223333", 0, "0 errors, 0 warnings"),
        ("--region us-east-1 check -", 1, "in the region eu-west-1, not us-east-1"),
        ("check - --account 444455556666", 1, "in the account 111122223333, not 444455556666"),
    ] {
        let run = longhaul(&arguments.split(' ').collect::<Vec<_>>(), &template);
        assert_eq!(run.code, Some(code), "{arguments}");
        assert!(run.stdout.contains(text), "{}", run.stdout);
    }
}

#[test]
fn expand_prints_no_more_than_it_would_read() {
    let deep = format!("{}{}{}", "[".repeat(90), "0,".repeat(30_000), "]".repeat(90));
    let template = format!(r#"{{"Resources": {{}}, "Value": {deep}}}"#);
    for format in ["--format=json", "--format=yaml"] {
        let run = longhaul(&["expand", "-", format], &template);
        assert_eq!((run.code, run.stdout.len()), (Some(1), 0));
        assert!(
            run.stderr.contains("the result is over the size limit of 4 MiB"),
            "{}",
            run.stderr
        );
    }
}
