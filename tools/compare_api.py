"""Compares the API of two builds, and proposes entries for tvmbisect/porting/changes.yaml.

    python tools/compare_api.py 0.26.0 0.27.0
    python tools/compare_api.py 0.27.0 0.1.0a4 --new-repo pypi:apache-tvm-tirx

A proposal rests on names, signatures and docstrings. Check its meaning, and write its `why`.
"""

import argparse
import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import yaml

from tvmbisect.cli.terminal import showing_events
from tvmbisect.errors import Error
from tvmbisect.porting.changes import Changes
from tvmbisect.spec.load import case_of_flags
from tvmbisect.workflows.batch import start_batch
from tvmbisect.workflows.port import open_revision, run_in_build

Api = dict[str, dict[str, Any]]
"""Each dotted name with its `kind`, `parameters`, `summary` and `exported`, from list_api.py."""

LISTER = Path(__file__).with_name("list_api.py")
ALIKE = 0.75  # of a name, a signature and a summary together


def api_of(revision: str, repo: str | None, config: Path | None) -> tuple[Api, Changes]:
    source, keywords = case_of_flags("true"), {"repo": repo, "config": config}
    defaults = {"bad": (revision, "REV")}
    with (
        showing_events() as listener,
        start_batch("list_api", [source], keywords, None, listener, defaults=defaults) as batch,
    ):
        case = batch.open(source, open_revision)
        changes = Changes.of(case.spec.config)
        return json.loads(run_in_build(case, LISTER, "api.json", {}, *changes.packages)), changes


def propose(old: Api, new: Api, changes: Changes) -> tuple[list[dict[str, Any]], list[str]]:
    """Return entries for the differences that no known change covers, and what has just gone."""

    def today(name: str) -> str | None:
        return next((one for one in changes.spellings(name) if one in new), None)

    members, namesakes = defaultdict(list), defaultdict(list)
    kept = set(filter(None, map(today, old)))
    for name in sorted((one for one in new if new[one]["exported"]), key=len):
        parent, _, member = name.rpartition(".")
        if name not in kept:
            members[parent].append(name)
        if new.get(parent, {}).get("kind") == "module":
            namesakes[member].append(name)

    moves: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    attributes: dict[tuple[str, str], str] = {}
    keywords: dict[tuple[str, str], list[str]] = defaultdict(list)
    gone = []
    forms = {change.old for change in changes.all} | {c.leading_name for c in changes.all}
    for name in sorted((one for one in old if old[one]["exported"]), key=len):
        parent, _, member = name.rpartition(".")
        if same := today(name):
            for pair in _renamed_keywords(old[name], new[same]):
                if f"{pair[0]}=" not in forms:
                    keywords[pair].append(name)
            continue
        is_attribute = old.get(parent, {}).get("kind") == "class"
        if changes.without_port(name) or (f".{member}" if is_attribute else name) in forms:
            continue
        if not (home := today(parent)):
            continue  # its module or class is what changed
        moved = [] if is_attribute else namesakes[member]
        # A namesake that was there all along is another thing, unless it is described alike.
        moved = [
            one
            for one in moved
            if new[one]["kind"] == old[name]["kind"]
            and (
                one not in kept
                or (old[name]["summary"] and new[one]["summary"] == old[name]["summary"])
            )
        ]
        scores = {one: _likeness(name, old[name], one, new[one]) for one in members[home]}
        renamed = sorted((one for one in scores if scores[one] >= ALIKE), key=lambda o: -scores[o])
        if not (successor := next(iter([*moved, *renamed]), None)):
            gone += [] if is_attribute else [name]
        elif is_attribute:
            attributes.setdefault((member, successor.rpartition(".")[2]), parent)
        else:
            module, _, new_member = successor.rpartition(".")
            moves[parent, module][member] = new_member

    entries: list[dict[str, Any]] = [
        {"old": start, "new": end, "names": names} for (start, end), names in moves.items()
    ]
    entries += [{"old": f".{a}", "new": f".{b}", "of": of} for (a, b), of in attributes.items()]
    entries += [{"old": f"{a}=", "new": f"{b}=", "of": of[:8]} for (a, b), of in keywords.items()]
    return entries, sorted(gone)


def _renamed_keywords(old: dict[str, Any], new: dict[str, Any]) -> Iterator[tuple[str, str]]:
    before, after = old["parameters"], new["parameters"]
    for one, other in zip(before, after, strict=False):
        is_named = not {one, other} & {"args", "kwargs"}
        if len(before) == len(after) and one not in after and other not in before and is_named:
            yield one, other


def _likeness(old_name: str, old: dict[str, Any], new_name: str, new: dict[str, Any]) -> float:
    if old["kind"] != new["kind"]:
        return 0
    pairs = [(old_name.rpartition(".")[2], new_name.rpartition(".")[2])]
    pairs += [(old[key], new[key]) for key in ("parameters", "summary") if old[key] and new[key]]
    return sum(SequenceMatcher(None, *pair).ratio() for pair in pairs) / len(pairs)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("old", help="the older revision")
    parser.add_argument("new", help="the newer revision")
    parser.add_argument("--repo", help="as for tvmbisect port")
    parser.add_argument("--new-repo", help="the newer revision's repository, if it is another")
    parser.add_argument("--config", type=Path, help="as for tvmbisect port")
    given = parser.parse_args()
    try:
        old, changes = api_of(given.old, given.repo, given.config)
        new, _ = api_of(given.new, given.new_repo or given.repo, given.config)
    except Error as error:
        sys.exit(f"error: {error}")
    entries, gone = propose(old, new, changes)
    for entry in entries:
        whole = {"why": "TODO", "since": given.new, **entry}
        print(yaml.safe_dump([whole], sort_keys=False, default_flow_style=None, width=100))
    for name in gone:
        print(f"# Gone, with no likely successor: {name}")


if __name__ == "__main__":
    main()
