"""Handles that expire, as CloudFormation's do and the emulator's do not."""

from datetime import UTC, datetime, timedelta

from support.direct import Direct, Inbox
from support.handlers import Handler

LIFE = timedelta(seconds=43_199)


def handle_made(direct: Direct, ago: timedelta) -> tuple[Inbox, datetime]:
    """A handle, and when it expires."""
    made = datetime.now(UTC).replace(microsecond=0) - ago
    query = f"?X-Amz-Date={made:%Y%m%dT%H%M%SZ}&X-Amz-Expires={LIFE.total_seconds():.0f}"
    return direct.inbox(query), made + LIFE


def twelve_hours(handler: Handler, handle: Inbox) -> object:
    return handler.properties(Longhaul={"WaitHandle": handle.url, "Timeouts": {"Create": "12h"}})


def test_twelve_hours_run_on_a_handle_that_lives_a_second_less(
    direct: Direct, handler: Handler
) -> None:
    handle, expires = handle_made(direct, timedelta(seconds=20))
    request = direct.send("Create", twelve_hours(handler, handle))
    assert request.answer()["Status"] == "SUCCESS"
    assert handle.answer()["Status"] == "SUCCESS"

    (call,) = handler.calls()
    deadline = datetime.fromisoformat(call.event["Longhaul"]["Deadline"])
    # A job of 11 h 50 min must still fit.
    assert expires - timedelta(minutes=9) < deadline < expires


def test_a_handle_that_is_hours_old_is_refused_before_any_call(
    direct: Direct, handler: Handler
) -> None:
    handle, _ = handle_made(direct, timedelta(hours=3))
    answer = direct.send("Create", twelve_hours(handler, handle)).answer()
    assert answer["Status"] == "FAILED"
    # The nine hours that are left may fall short of a timeout by a twelfth of it.
    assert "the longest timeout that would do is 9h4" in answer["Reason"]
    assert handler.calls() == []


def test_a_handle_near_its_end_hands_over_to_the_next_link(
    direct: Direct, handler: Handler
) -> None:
    first, _ = handle_made(direct, LIFE - timedelta(minutes=30, seconds=10))
    settings = {"WaitHandle": first.url, "Timeouts": {"Create": "8h"}}
    handler.hold("Create")
    chained = handler.properties(Longhaul=settings | {"Expanded": {"Ready": True, "Waits": 2}})
    revision = direct.send("Create", chained).answer()["Data"]["LonghaulRevision"]
    assert "the next wait condition takes over" in first.answer()["Reason"]

    second, _ = handle_made(direct, timedelta())
    link = {"Link": {"Of": "Db", "Index": 2, "Revision": revision}, "WaitHandle": second.url}
    answer = direct.send("Create", {"Longhaul": link}, resource="DbLink2").answer()
    assert (answer["Status"], second.received) == ("SUCCESS", [])

    handler.release()
    assert second.answer()["Reason"] == "Done"
