"""Puts what `explain` found into words, for the reports and the terminal alike."""

import difflib
import re
from dataclasses import dataclass

from tvmbisect.report.document import Block, Code, Line, Paragraph, Section, Verbatim
from tvmbisect.report.wording import revision
from tvmbisect.results.explanation import Hunks, Part, Pass, PassTime, RegressionTest, SmallRepro
from tvmbisect.results.result import Result
from tvmbisect.util.units import count

_TITLES: dict[Part, str] = {"hunks": "The lines", "pass": "The pass", "repro": "A small repro"}
_EVIDENCE = {
    "raised": "The failure happens in {}.",
    "skipping_cures": "Skipping {} fixes it.",
    "transplant": "{} is the first pass whose output differs between the builds with and without"
    " the bug, and swapping in the good build's output fixes it.",
    "first_difference": "Only a hint: {} is the first pass whose output differs between the builds"
    " with and without the bug.",
    "slower": "Of the passes that got slower, {} lost the most time.",
}
_WITHOUT_THEM = {
    "flips_back": "Without these lines, the culprit behaves as its parent does.",
    "stays": "The rest of the culprit, without these lines, has the same effect.",
    "untestable": "Without these lines, the culprit cannot be tested.",
    None: "",
}
_UNFINISHED = "This is the best so far: run the same command to go on."
_LONGEST_LISTING = 12_000
_PREAMBLE = re.compile(r"^(?:diff --git|index) .*\n", re.MULTILINE)


@dataclass(frozen=True)
class DescribedPart:
    title: str
    sentences: list[str]
    listing: Verbatim | None = None
    paths: tuple[str, ...] = ()


def parts(result: Result) -> list[DescribedPart]:
    """Describe each part of the explanation. The parts that were found come before the others."""
    if not (found := result.explanation):
        return []
    described = [
        _hunks(found.hunks, result) if found.hunks else None,
        _pass(found.pass_) if found.pass_ else None,
        _repro(found.repro) if found.repro else None,
        _test(found.repro.test) if found.repro and found.repro.test else None,
        *(
            DescribedPart(title, [found.why_not[p]])
            for p, title in _TITLES.items()
            if p in found.why_not
        ),
    ]
    return list(filter(None, described))


def sections(result: Result) -> list[Section]:
    return [Section(described.title, _blocks(described)) for described in parts(result)]


def _blocks(described: DescribedPart) -> list[Block]:
    saved: Line = ["In the run's folder:", *map(Code, described.paths)] if described.paths else []
    return [Paragraph([*described.sentences, *saved]), *filter(None, [described.listing])]


def _hunks(hunks: Hunks, result: Result) -> DescribedPart:
    some, parent = f"{hunks.kept} of the {count(hunks.of, 'hunk')}", revision(result.parent or "")
    does, undoes = ("fixes", "breaks") if result.kind == "fix" else ("breaks", "fixes")
    if hunks.only_reverted:
        first = f"Reverting {some} {undoes} {revision(result.culprit or '')}."
        second = f"With these lines alone, {parent} cannot be tested."
    else:
        first, second = f"Applying {some} {does} {parent}.", _WITHOUT_THEM[hunks.without_them]
    sentences = [first, second if hunks.is_finished else _UNFINISHED]
    listing = Verbatim(_PREAMBLE.sub("", hunks.diff), _LONGEST_LISTING, "diff")
    return DescribedPart(_TITLES["hunks"], list(filter(None, sentences)), listing, (hunks.patch,))


def _pass(found: Pass) -> DescribedPart:
    sentences = [_EVIDENCE[found.evidence].format(found.name)]
    if found.also_cured_by:
        sentences.append(f"So does skipping {' or '.join(found.also_cured_by)}.")
    listing = None
    if found.times:
        sentences.append(_all_passes(found.times))
        listing = _times([one for one in found.times if one.is_slower])
    elif found.after and found.after_without_bug:
        listing = _diff(found.after_without_bug, found.after, "without the bug", "with the bug")
    elif found.before and found.after:
        listing = _diff(found.before, found.after, f"before {found.name}", f"after {found.name}")
    elif found.before:
        sentences.append("This is the IR that it was given.")
        listing = Verbatim(found.before, _LONGEST_LISTING, "python")
    return DescribedPart(
        _TITLES["pass"], sentences, listing, (found.replay,) if found.replay else ()
    )


def _all_passes(times: list[PassTime]) -> str:
    fast, slow = sum(one.without_bug for one in times), sum(one.with_bug for one in times)
    return (
        f"All passes together take {fast:.3g} s of CPU time without the slowdown, and {slow:.3g} s"
        " with it."
    )


def _times(times: list[PassTime]) -> Verbatim:
    width = max(len(one.name) for one in times)
    lines = [f"{'':{width}} {'without':>12} {'with':>12}"]
    lines += [
        f"{one.name:{width}} {one.without_bug * 1000:9.1f} ms {one.with_bug * 1000:9.1f} ms"
        for one in times
    ]
    return Verbatim("\n".join(lines), _LONGEST_LISTING)


def _diff(old: str, new: str, old_name: str, new_name: str) -> Verbatim | None:
    lines = difflib.unified_diff(
        old.splitlines(), new.splitlines(), old_name, new_name, lineterm=""
    )
    text = "\n".join(lines)
    return Verbatim(text, _LONGEST_LISTING, "diff") if text else None


def _test(test: RegressionTest) -> DescribedPart:
    fails, passes = (" and ".join(map(revision, one)) for one in (test.fails_at, test.passes_at))
    sentences = [f"Under pytest, it fails at {fails}, and passes at {passes}."]
    if test.passes_with_cure:
        sentences.append("It also passes at the bad revision with the cure.")
    return DescribedPart(
        "A test", sentences, Verbatim(test.source, language="python"), (test.path,)
    )


def _repro(repro: SmallRepro) -> DescribedPart:
    sizes = [f"{repro.lines} of {count(repro.of, 'line')}"]
    sizes += [f"{model.nodes} of a model's {count(model.of, 'node')}" for model in repro.models]
    sentences = [f"The bug shows with {' and '.join(sizes)}."]
    sentences += [] if repro.is_finished else [_UNFINISHED]
    sentences += [f"There is no pytest test. {repro.why_no_test}"] if repro.why_no_test else []
    paths = (repro.script, *(model.path for model in repro.models))
    return DescribedPart(
        _TITLES["repro"], sentences, Verbatim(repro.source, language="python"), paths
    )
