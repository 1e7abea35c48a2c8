"""An explanation in words, for the reports and the terminal alike."""

import difflib
import re
from dataclasses import dataclass

from tvmbisect.report.document import Block, Code, Line, Paragraph, Section, Verbatim
from tvmbisect.report.wording import revision
from tvmbisect.results.explanation import Hunks, Part, Pass, SmallRepro
from tvmbisect.results.result import Result
from tvmbisect.util.units import count

_TITLES: dict[Part, str] = {"hunks": "The lines", "pass": "The pass", "repro": "A small repro"}
_EVIDENCE = {
    "raised": "The failure strikes in {}.",
    "skipping_cures": "Skipping {} cures it.",
    "transplant": "{} is the first to give other IR with the bug than without, and the IR from"
    " without cures it.",
    "first_difference": "Only a hint: {} is the first to give other IR with the bug than without.",
}
_WITHOUT_THEM = {
    "flips_back": "Without that, the culprit behaves as its parent does.",
    "stays": "Without that, the culprit behaves as it did, so the rest of it is enough too.",
    "untestable": "Without that, the culprit cannot be tested.",
    None: "",
}
_UNFINISHED = "This is the best so far: run the same command to go on."
_LONGEST_LISTING = 12_000
_PREAMBLE = re.compile(r"^(?:diff --git|index) .*\n", re.MULTILINE)


@dataclass(frozen=True)
class Told:
    title: str
    sentences: list[str]
    listing: Verbatim | None = None
    paths: tuple[str, ...] = ()


def parts(result: Result) -> list[Told]:
    """Those that have something to show come first."""
    if not (found := result.explanation):
        return []
    told = [
        _hunks(found.hunks, result) if found.hunks else None,
        _pass(found.pass_) if found.pass_ else None,
        _repro(found.repro) if found.repro else None,
        *(Told(title, [found.why_not[p]]) for p, title in _TITLES.items() if p in found.why_not),
    ]
    return list(filter(None, told))


def sections(result: Result) -> list[Section]:
    return [Section(told.title, _blocks(told)) for told in parts(result)]


def _blocks(told: Told) -> list[Block]:
    saved: Line = ["In the run's folder:", *map(Code, told.paths)] if told.paths else []
    return [Paragraph([*told.sentences, *saved]), *filter(None, [told.listing])]


def _hunks(hunks: Hunks, result: Result) -> Told:
    does = "fixes" if result.kind == "fix" else "breaks"
    sentences = [
        f"Applying {hunks.kept} of the {count(hunks.of, 'hunk')} {does}"
        f" {revision(result.parent or '')}.",
        _WITHOUT_THEM[hunks.without_them] if hunks.is_finished else _UNFINISHED,
    ]
    listing = Verbatim(_PREAMBLE.sub("", hunks.diff), _LONGEST_LISTING, "diff")
    return Told(_TITLES["hunks"], list(filter(None, sentences)), listing, (hunks.patch,))


def _pass(found: Pass) -> Told:
    sentences = [_EVIDENCE[found.evidence].format(found.name)]
    if found.also_cured_by:
        sentences.append(f"So does skipping {' or '.join(found.also_cured_by)}.")
    listing = None
    if found.after and found.after_without_bug:
        listing = _diff(found.after_without_bug, found.after, "without the bug", "with the bug")
    elif found.before and found.after:
        listing = _diff(found.before, found.after, f"before {found.name}", f"after {found.name}")
    elif found.before:
        sentences.append("This is the IR that it was given.")
        listing = Verbatim(found.before, _LONGEST_LISTING, "python")
    return Told(_TITLES["pass"], sentences, listing, (found.replay,) if found.replay else ())


def _diff(old: str, new: str, old_name: str, new_name: str) -> Verbatim | None:
    lines = difflib.unified_diff(
        old.splitlines(), new.splitlines(), old_name, new_name, lineterm=""
    )
    text = "\n".join(lines)
    return Verbatim(text, _LONGEST_LISTING, "diff") if text else None


def _repro(repro: SmallRepro) -> Told:
    sizes = [f"{repro.lines} of {count(repro.of, 'line')}"]
    sizes += [f"{model.nodes} of a model's {count(model.of, 'node')}" for model in repro.models]
    sentences = [f"The bug shows with {' and '.join(sizes)}."]
    sentences += [] if repro.is_finished else [_UNFINISHED]
    paths = (repro.script, *(model.path for model in repro.models))
    return Told(_TITLES["repro"], sentences, Verbatim(repro.source, language="python"), paths)
