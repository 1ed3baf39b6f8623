"""Each mistake is planted in a handler of each language, and must be the only one that is found."""

import pytest

CHANGES = ("--update", "Size: 2", "--replace", "Engine: b")
LANGUAGES = {"db.py": "python3.13", "db.cjs": "nodejs24.x"}

# The bug, the scenario that meets it, and the finding.
PLANTED = [
    ("no-shrinking", "rollback", "rollback-fails"),
    ("fresh-id", "unchanged-update", "id-changes-on-update"),
    ("in-place", "replacement", "no-replacement"),
    ("deletes-all", "replacement", "original-is-gone"),
    ("late-id", "replacement", "late-replacement"),
    ("random-id", "repeated-create", "create-not-repeatable"),
    ("not-found", "second-delete", "second-delete-fails"),
    ("unnamed", "unnamed-delete", "unnamed-delete-fails"),
    ("cancel", "cancelled-create", "on-cancel-fails"),
    ("no-attribute", "lifecycle", "missing-attribute"),
    ("large-data", "lifecycle", "data-too-large"),
    ("misspelt", "lifecycle", "misspelt-key"),
    ("misspelt-note", "lifecycle", "misspelt-key"),
    ("misspelt-end", "lifecycle", "misspelt-key"),
    ("text", "lifecycle", "misspelt-key"),
    ("data-list", "lifecycle", "bad-result"),
    ("crashes", "lifecycle", "handler-crashes"),
    ("floods", "lifecycle", "handler-floods"),
]


@pytest.fixture(params=LANGUAGES)
def file(request):
    return request.param


@pytest.fixture
def run(user, file):
    runtime = f"--parameter=Runtime={LANGUAGES[file]}"
    return lambda *options, **variables: user.test(
        "template.yaml", "Db", runtime, *CHANGES, *options, **variables
    )


def codes(report):
    return {failure["Code"] for failure in report.failures}


def test_a_good_handler_passes_every_scenario_and_leaves_nothing(run, store):
    report = run()
    report.expect_passed(8)
    assert list(store.iterdir()) == []
    events = [call["Event"] for call in report.calls]
    assert {event["ResourceProperties"]["Size"] for event in events} == {"1", "2"}
    assert any(event["Longhaul"]["IsRollback"] for event in events)
    assert "Superseded" in [event["Longhaul"].get("Cause") for event in events]


@pytest.mark.parametrize(("bug", "scenario", "code"), PLANTED)
def test_a_planted_mistake_is_found_and_all_is_deleted(run, store, bug, scenario, code):
    report = run("--only", scenario, BUG=bug)
    assert (report.code, codes(report)) == (1, {code})
    assert list(store.iterdir()) == []
    assert report.scenarios[scenario]["LeftBehind"] == []


@pytest.mark.parametrize(
    ("bug", "options", "code"),
    [
        ("hangs", ["--only=lifecycle", "--function-timeout=5s"], "handler-hangs"),
        ("never", ["--only=lifecycle", "--timeout=3s"], "never-ends"),
        ("delete-id", [], "id-changes-on-delete"),
        ("large-data", ["--only=lifecycle", "--parameter=Timeout=5m"], "data-too-large"),
        ("no-attribute", ["--only=lifecycle", "--parameter=Timeout=5m"], "missing-attribute"),
    ],
)
def test_a_mistake_that_depends_on_the_options_is_found(run, store, bug, options, code):
    report = run(*options, BUG=bug)
    assert (report.code, codes(report)) == (1, {code})
    assert list(store.iterdir()) == []


@pytest.mark.parametrize("bug", ["misspelt-id", "text-id", "not-json"])
def test_a_resource_whose_id_the_engine_cannot_read_is_still_deleted(user, file, store, bug):
    report = user.test(f"--on-event={file}:on_event", "--only=lifecycle", BUG=bug)
    assert list(store.iterdir()) == []
    assert report.code == 1
    assert "The test deleted db-" in report.scenarios["lifecycle"]["Notes"][0]


def test_a_crash_is_said_to_have_named_nothing(run):
    [note] = run("--only=lifecycle", BUG="crashes").scenarios["lifecycle"]["Notes"]
    assert "Check that it left nothing" in note


def test_a_delete_that_cannot_stop_a_create_is_found_and_what_it_leaves_is_listed(run, store):
    report = run("--only=cancelled-create", BUG="busy")
    assert codes(report) == {"cancelled-delete-fails"}
    [left] = report.scenarios["cancelled-create"]["LeftBehind"]
    assert [left["PhysicalResourceId"]] == [it.name for it in store.iterdir()]


@pytest.mark.parametrize("cure", ["--settings=ReplaceOn: [Engine]", "--parameter=Timeout=5m"])
def test_a_late_id_is_right_with_replace_on_or_in_short_work(run, store, cure):
    run("--only=replacement", cure, BUG="late-id").expect_passed(1)
    assert list(store.iterdir()) == []


def test_a_failure_has_the_call_the_error_and_its_line(run, user, file):
    [failure] = run(BUG="not-found").failures
    lines = (user.folder / file).read_text().splitlines()
    [line] = [at for at, text in enumerate(lines, 1) if text.endswith(" not-found")]
    assert failure["Place"] == f"{file}:{line}"
    assert failure["Call"].startswith("on_event, Delete of db-")
    assert "no database db-" in failure["Error"]
    assert failure["Log"] == ["got Delete"]


def test_a_replacement_is_always_reported_with_the_id_that_was_deleted(run):
    report = run("--only=lifecycle", BUG="fresh-id")
    firsts = [call for call in report.calls if call["Function"] == "on_event"]
    old, new = (call["Result"]["PhysicalResourceId"] for call in firsts[:2])
    assert firsts[2]["Event"]["PhysicalResourceId"] == old
    expected = f"The Update replaced {old} with {new}. The cleanup deleted {old}."
    assert report.scenarios["lifecycle"]["Notes"] == [expected]
