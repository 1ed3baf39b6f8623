"""`Limits` beside SAM: generated templates go through `longhaul expand` and SAM's translator."""

import copy
import json
import re
import subprocess
from collections.abc import Iterator
from fnmatch import fnmatchcase
from graphlib import CycleError, TopologicalSorter
from itertools import combinations
from types import SimpleNamespace

import pytest
from samtranslator.model.exceptions import InvalidDocumentException
from samtranslator.parser.parser import Parser
from samtranslator.translator.translator import Translator

from harness import Json
from harness.templates import CLI
from support.serverless import CONDITIONS, Generator

Ancestors = dict[str, set[str]]
EVERY_CASE = [set(), {"Blue"}, {"Green"}, set(CONDITIONS)]


class UndeployableError(Exception):
    """CloudFormation would refuse the template."""


def translate(template: Json) -> Json:
    session = SimpleNamespace(region_name="eu-west-1")
    try:
        translator = Translator({}, Parser(), boto_session=session)
        return dict(translator.translate(copy.deepcopy(template), {}))
    except InvalidDocumentException as error:
        raise UndeployableError([cause.message for cause in error.causes]) from error


def is_true(condition: Json | str, template: Json, true_ones: set[str]) -> bool:
    """SAM adds conditions that combine the template's own."""
    if isinstance(condition, str):
        if condition in CONDITIONS:
            return condition in true_ones
        return is_true(template["Conditions"][condition], template, true_ones)
    [(function, argument)] = condition.items()
    if function == "Condition":
        return is_true(argument, template, true_ones)
    parts = [is_true(part, template, true_ones) for part in argument]
    return {"Fn::Or": any(parts), "Fn::And": all(parts), "Fn::Not": not parts[0]}[function]


def names_in(value: object, template: Json, true_ones: set[str]) -> Iterator[str]:
    match value:
        case {"Fn::If": [condition, yes, no]}:
            chosen = yes if is_true(condition, template, true_ones) else no
            yield from names_in(chosen, template, true_ones)
        case {"Ref": str(name)} | {"Fn::GetAtt": [str(name), *_]}:
            yield name
        case {"Fn::Sub": str(text)}:
            yield from re.findall(r"\$\{(\w+)[.}]", text)
        case {"Fn::Sub": [text, own]}:
            yield from set(names_in({"Fn::Sub": text}, template, true_ones)) - set(own)
            yield from names_in(own, template, true_ones)
        case dict() | list():
            for child in value.values() if isinstance(value, dict) else value:
                yield from names_in(child, template, true_ones)


def ancestors(template: Json, true_ones: set[str]) -> Ancestors:
    """For each resource that exists, all that it comes after."""
    direct = {}
    for name, resource in template["Resources"].items():
        if "Condition" not in resource or is_true(resource["Condition"], template, true_ones):
            written = resource.get("DependsOn", [])
            named = {*names_in(resource, template, true_ones)}
            named.update([written] if isinstance(written, str) else written)
            direct[name] = {other for other in named if not other.startswith("AWS::")}
    if missing := set().union(*direct.values()) - direct.keys():
        raise UndeployableError(f"{missing} do not exist")
    found: Ancestors = {}
    try:
        for name in TopologicalSorter(direct).static_order():
            found[name] = direct[name].union(*(found[other] for other in direct[name]))
    except CycleError as error:
        raise UndeployableError(error) from error
    return found


def deployable(seeds: range) -> Iterator[tuple[int, Json]]:
    for seed in seeds:
        template = Generator(seed).template()
        try:
            translated = translate(template)
            for true_ones in EVERY_CASE:
                ancestors(translated, true_ones)
        except UndeployableError:
            continue
        yield seed, template


def made_of(template: Json, pattern: str, translated: Json) -> list[str]:
    """What SAM made of each resource under a limit. It renames connectors and layers."""
    return [
        min((made for made in translated["Resources"] if made.startswith(name)), key=len)
        for name, resource in template["Resources"].items()
        if fnmatchcase(resource["Type"], pattern)
    ]


def at_once(members: list[str], count: int, order: Ancestors) -> list[tuple[str, ...]]:
    """Each set of so many existing members of which none comes after another."""
    groups = combinations((name for name in members if name in order), count)
    return [group for group in groups if not any(order[name] & set(group) for name in group)]


def is_kept_without_warning(template: Json) -> bool:
    """Fails if the result cannot be deployed, or exceeds a limit that no warning names."""
    command = [str(CLI), "expand", "-"]
    run = subprocess.run(command, input=json.dumps(template), capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    translated = translate(json.loads(run.stdout))
    for true_ones in EVERY_CASE:
        order = ancestors(translated, true_ones)
        for pattern, limit in template["Metadata"]["Longhaul"]["Limits"].items():
            if f"The limit for {pattern} may be exceeded" not in run.stderr:
                assert at_once(made_of(template, pattern, translated), limit + 1, order) == []
    return "[limit-not-kept]" not in run.stderr


@pytest.mark.parametrize("first", range(0, 300, 100))
def test_what_sam_accepts_it_accepts_with_limits_and_they_hold(
    first: int, monkeypatch: pytest.MonkeyPatch
) -> None:
    # Parts of the translator read the region from the environment.
    monkeypatch.setenv("AWS_DEFAULT_REGION", "eu-west-1")
    kept = []
    for seed, template in deployable(range(first, first + 100)):
        print(f"seed {seed}")
        kept.append(is_kept_without_warning(template))
    # A transform that left out every order, with a warning, would pass the checks above.
    assert len(kept) > 30
    assert sum(kept) > 0.7 * len(kept)
