"""Parameters get their types from botocore's real models."""

from datetime import UTC, datetime

import pytest

from job import SESSION
from job_parameters import BadParameter, convert_parameters

TOKEN = "0f8fad5b-d9cb-469f-a165-70867728950e"
NOON = datetime(2026, 1, 31, 12, tzinfo=UTC)


def convert(call, **parameters):
    service, name = call.split(":")
    operation = SESSION.get_service_model(service).operation_model(name)
    return convert_parameters(operation, parameters, TOKEN)


def assert_same(actual, expected):
    """To Python, 1, 1.0 and True are equal."""
    assert repr(actual) == repr(expected)


def test_strings_become_what_the_model_says_and_a_string_stays_one():
    converted = convert(
        "glue:StartJobRun",
        JobName="007",
        Timeout="90",
        MaxCapacity="0.0625",
        JobRunQueuingEnabled="false",
        Arguments={"--dry": "true", "--rows": "1e3"},
        NotificationProperty={"NotifyDelayAfter": "5"},
    )
    assert_same(
        converted,
        {
            "JobName": "007",
            "Timeout": 90,
            "MaxCapacity": 0.0625,
            "JobRunQueuingEnabled": False,
            "Arguments": {"--dry": "true", "--rows": "1e3"},
            "NotificationProperty": {"NotifyDelayAfter": 5},
        },
    )


def test_recursive_shapes_are_converted_at_any_depth():
    def item(flag, blob):
        return {"a": {"L": [{"M": {"b": {"BOOL": flag}, "c": {"B": blob}, "d": {"N": "1"}}}]}}

    converted = convert("dynamodb:PutItem", TableName="t", Item=item("True", "AP8="))
    assert_same(converted["Item"], item(True, b"\x00\xff"))


def test_the_results_of_expressions_are_converted_too():
    converted = convert(
        "glue:StartJobRun",
        JobName=7,
        Timeout=90.0,
        JobRunId=None,
        Arguments={"a": True, "b": 2.0, "c": 2.5, "d": None},
    )
    arguments = {"a": "true", "b": "2", "c": "2.5"}
    assert_same(converted, {"JobName": "7", "Timeout": 90, "Arguments": arguments})


@pytest.mark.parametrize(
    "time",
    [
        "2026-01-31T12:00:00Z",
        "2026-01-31T14:00:00+02:00",
        "2026-01-31 12:00",
        "1769860800",
        1769860800,
    ],
)
def test_times(time):
    call = "dynamodb:ExportTableToPointInTime"
    assert convert(call, TableArn="t", S3Bucket="b", ExportTime=time)["ExportTime"] == NOON


def test_a_document_is_passed_as_it_is():
    fields = {"top_k": "5", "deep": [{"n": 1}]}
    converted = convert(
        "bedrock-runtime:Converse", modelId="m", additionalModelRequestFields=fields
    )
    assert_same(converted["additionalModelRequestFields"], fields)


@pytest.mark.parametrize(
    ("given", "sent"), [({}, TOKEN), ({"clientToken": None}, TOKEN), ({"clientToken": "a"}, "a")]
)
def test_the_token_fills_the_idempotency_member_unless_it_is_set(given, sent):
    assert convert("ecs:RunTask", taskDefinition="t", **given)["clientToken"] == sent


def test_the_token_counts_as_a_required_member():
    converted = convert("imagebuilder:StartImagePipelineExecution", imagePipelineArn="p")
    assert converted == {"clientToken": TOKEN, "imagePipelineArn": "p"}


GLUE = ("glue:StartJobRun", {"JobName": "etl"})
EXPORT = ("dynamodb:ExportTableToPointInTime", {"TableArn": "t", "S3Bucket": "b"})
ECS = ("ecs:RunTask", {"taskDefinition": "t"})


@pytest.mark.parametrize(
    ("call", "wrong", "message"),
    [
        (GLUE, {"JobName": None}, "JobName is required"),
        (GLUE, {"JobName": ""}, "JobName must be text of length 1 or more"),
        (GLUE, {"JobName": {"a": "hunter2"}}, "JobName must be text"),
        (GLUE, {"Jobname": "hunter2"}, "Jobname is unknown; the names are JobName, "),
        (GLUE, {"Timeout": "hunter2"}, "Timeout must be a whole number"),
        (GLUE, {"Timeout": 1.5}, "Timeout must be a whole number"),
        (GLUE, {"Timeout": True}, "Timeout must be a whole number"),
        (GLUE, {"Timeout": "0"}, "Timeout must be 1 or more"),
        (GLUE, {"MaxCapacity": "nan"}, "MaxCapacity must be a number"),
        (GLUE, {"JobRunQueuingEnabled": "1"}, "JobRunQueuingEnabled must be true or false"),
        (GLUE, {"Arguments": "hunter2"}, "Arguments must be an object"),
        (GLUE, {"Arguments": {"--a": ["hunter2"]}}, "Arguments.--a must be text"),
        (GLUE, {"NotificationProperty": ["hunter2"]}, "NotificationProperty must be an object"),
        (EXPORT, {"ExportTime": "hunter2"}, "ExportTime must be a time"),
        (EXPORT, {"ExportTime": "1e400"}, "ExportTime must be a time"),
        (ECS, {"tags": "hunter2"}, "tags must be a list"),
        (ECS, {"tags": [None]}, "tags[0] must be an object"),
        (
            ECS,
            {"overrides": {"containerOverrides": [{}, {"cpu": "hunter2"}]}},
            "overrides.containerOverrides[1].cpu must be a whole number",
        ),
        (("kms:Encrypt", {"KeyId": "k"}), {"Plaintext": "hunter2 a"}, "Plaintext must be base64"),
        (("ssm:GetParameters", {}), {"Names": []}, "Names must be a list of 1 or more"),
        (("s3:ListBuckets", {}), {"MaxBuckets": "hunter2"}, "MaxBuckets must be a whole number"),
        (("iam:GetAccountSummary", {}), {"A": "hunter2"}, "A is unknown"),
        (
            ("bedrock-runtime:Converse", {"modelId": "m"}),
            {"system": [{}]},
            "system[0] must have exactly one of text, ",
        ),
    ],
)
def test_a_refusal_names_the_parameter_and_never_its_value(call, wrong, message):
    name, valid = call
    with pytest.raises(BadParameter) as refusal:
        convert(name, **valid | wrong)
    assert str(refusal.value).startswith(message)
    assert "hunter2" not in str(refusal.value)
