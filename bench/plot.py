"""Draws delay against calls as SVG. Each system is a curve along which the job grows longer."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bench.schedules import Case, Schedule

WIDTH, HEIGHT = 760, 440
LEFT, RIGHT, TOP, BOTTOM = 72, 730, 64, 384
CALLS, DELAYS = (1.5, 12_000), (0.35, 120)
MARKS = {"10 s": 10, "1 min": 60, "10 min": 600, "1 h": 3600, "12 h": 43_200}
PEERS_LIMIT = 3600
INK, GRID = "#333", "#e4e4e4"
BOLD = 'font-weight="bold"'


def _along(value: float, scale: tuple[float, float], start: int, end: int) -> float:
    low, high = scale
    return round(start + (end - start) * math.log(value / low) / math.log(high / low), 1)


def _x(calls: float) -> float:
    return _along(calls, CALLS, LEFT, RIGHT)


def _y(delay: float) -> float:
    return _along(delay, DELAYS, BOTTOM, TOP)


def _text(x: float, y: float, words: str, anchor: str, colour: str = INK, extra: str = "") -> str:
    place = f'x="{x:g}" y="{y:g}" text-anchor="{anchor}"'
    return f'<text {place} fill="{colour}" {extra}>{words}</text>'


def _axes() -> Iterator[str]:
    for calls in (10, 100, 1000, 10_000):
        yield f'<path d="M{_x(calls)} {TOP}V{BOTTOM}" stroke="{GRID}"/>'
        yield _text(_x(calls), BOTTOM + 18, f"{calls:,}", "middle")
    for delay in (0.5, 1, 2, 5, 10, 30, 60):
        yield f'<path d="M{LEFT} {_y(delay)}H{RIGHT}" stroke="{GRID}"/>'
        yield _text(LEFT - 8, _y(delay) + 4, f"{delay} s", "end")
    yield f'<path d="M{LEFT} {TOP}V{BOTTOM}H{RIGHT}" fill="none" stroke="{INK}"/>'
    yield _text((LEFT + RIGHT) / 2, BOTTOM + 42, "Handler calls", "middle")
    turned = 'transform="rotate(-90)"'
    yield _text(-(TOP + BOTTOM) / 2, 20, "Mean delay in noticing the end", "middle", INK, turned)


def _line(cases: Sequence[Case], colour: str, dashes: str = "none") -> str:
    points = " ".join(f"{_x(case.calls)},{_y(case.delay_seconds)}" for case in cases)
    stroke = f'stroke="{colour}" stroke-width="2" stroke-dasharray="{dashes}"'
    return f'<polyline points="{points}" fill="none" {stroke}/>'


def _mark(case: Case, label: str, colour: str, dx: int = 0, dy: int = -10) -> Iterator[str]:
    x, y = _x(case.calls), _y(case.delay_seconds)
    yield f'<circle cx="{x}" cy="{y}" r="3.5" fill="{colour}"/>'
    yield _text(x + dx, y + dy, label, "middle", colour)


def _mean(worst: Case) -> Case:
    """A job is as likely to end at any time between two polls."""
    return replace(worst, delay_seconds=worst.delay_seconds / 2)


def _learned(cases: Sequence[Case], colour: str) -> Iterator[str]:
    yield _line(cases, colour)
    for case in cases:
        minutes = case.job_seconds / 60
        label = f"{minutes:g} min" if minutes < 60 else f"{minutes / 60:g} h"
        offset = {10: (-28, 4), 30: (6, 18), 55: (28, 12)}.get(round(minutes), (20, 4))
        yield from _mark(case, label, colour, *offset)
    end = cases[-1]
    name = "Longhaul, fourth run"
    yield _text(_x(end.calls) + 42, _y(end.delay_seconds) + 4, name, "start", colour, BOLD)


def _longhaul(worst: Sequence[Case], colour: str) -> Iterator[str]:
    cases = [_mean(case) for case in worst]
    yield _line(cases, colour)
    for label, seconds in MARKS.items():
        nearest = min(cases, key=lambda case: abs(case.job_seconds - seconds))
        yield from _mark(nearest, label, colour, dx=-14)
    end = cases[-1]
    name = "Longhaul, first run"
    yield _text(_x(end.calls) + 12, _y(end.delay_seconds) - 2, name, "start", colour, BOLD)


def _peer(name: str, schedule: Schedule, colour: str) -> Iterator[str]:
    lengths = (MARKS["10 s"], PEERS_LIMIT, MARKS["12 h"])
    first, limit, last = (_mean(schedule.case(seconds)) for seconds in lengths)
    yield _line([first, limit], colour)
    yield _line([limit, last], colour, dashes="3 5")
    # Jobs that take the same number of calls share a mark, which names the longest.
    marks = {schedule.case(seconds).calls: label for label, seconds in MARKS.items()}
    for label in marks.values():
        yield from _mark(_mean(schedule.case(MARKS[label])), label, colour)
    yield _text(_x(first.calls), _y(first.delay_seconds) + 20, name, "start", colour, BOLD)


def delay_against_calls(
    longhaul: Sequence[Case], learned: Sequence[Case], provider: Schedule, crhelper: Schedule
) -> str:
    title = "Delay against calls, with default polling"
    legend = "Dots give the job's length. Dashes extend a peer past its limit of one hour."
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" '
        f'width="{WIDTH}" height="{HEIGHT}" font-family="sans-serif" font-size="13">',
        f"<title>{title}</title>",
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>',
        _text(LEFT, 26, title, "start", INK, f'font-size="16" {BOLD}'),
        _text(LEFT, 46, legend, "start"),
        *_axes(),
        *_peer("crhelper", crhelper, "#00785a"),
        *_peer("CDK Provider", provider, "#c05000"),
        *_longhaul(longhaul, "#0060b0"),
        *_learned(learned, "#7030a0"),
        "</svg>\n",
    ]
    return "\n".join(parts)
