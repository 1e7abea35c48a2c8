"""Finds the versions and commits of TVM that a report states."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from tvmbisect.draft.markdown import ACTUAL, ENVIRONMENT, Document
from tvmbisect.draft.roles import MARK, has_passing_word, roles_in
from tvmbisect.draft.wheels import KnownWheel, name_pattern, wheel_called

_HASH = r"[0-9a-f]{7,40}"
VERSION = r"\d\d?\.\d\d?(?:\.\d{1,4})?(?:(?:a|b|rc)\d\d?)?(?:\.?post\d\d?)?(?:\.?dev\d{1,9})?"
_REVISION = re.compile(
    r"https?://[^\s/]++/[\w.-]++/(?:incubator-)?(?P<project>[\w.-]++)/(?:pull/\d+/)?"
    rf"(?:commits?|(?P<browsed>tree|blob))/(?P<link>{_HASH})\b|https?://[^\s)]+"
    rf"|(?<![\w.])v?(?=0){VERSION}(?:-\d+)?(?:[+-]g| \()(?P<described>{_HASH})\b"
    rf"|(?<![\w./-])(?P<hash>{_HASH})(?![\w/-]|\.\w)"
    rf"|(?<![\w.])(?P<version>v?{VERSION})(?!\w|\.\d| ?(?:%|[mun]?s\b|sec))",
    re.I | re.ASCII,
)
# These may stand between a revision and its package's name, or the words that say how it behaves.
_FILLER = re.compile(
    r"\b(?:version|release|wheel|package|tag|commit|hash|sha|id|revision|branch|git|main|master"
    r"|latest|nightly|source|the|this|is|result|status|apache|pip3? install)\b|\.?__version__"
    r"|\[[a-z,]+\]|(?<![<>~!])==?|[`*\"(|@\[]|\B'|'\B|-$",
    re.I,
)
# After any other word, a number belongs to another package or is no revision.
_LEAD = re.compile(
    r"(?:^(?:[^\w<>=]|\d)*|[,;.!\u2705\u274c]|->|\b(?:on|in|at|with|under|since|by|from|to"
    r"|and|or|but|not|while|between|before|after|until|use|using|have|tried|good|bad|working"
    r"|works|broken|fails|fixed))$",
    re.I,
)
_WRAP = re.compile(r"(?:Name: \S+|.*\bversion:?|(?:\S+ +){2}.*[\w,])\n(?:[a-z\d]|Version)")
_LEAD_IN = re.compile(r"#|.*:\W{,2}$")
_IN_USE = re.compile(r"\b(?:I use|I have|using|needs|built from|installed)\b|-packages/", re.I)
_REACH = 80  # characters before a revision in which its package may be named
_MOST_LINES, _MOST_A_LINE = 300, 30  # any more numbers are data


@dataclass(frozen=True)
class Stated:
    revision: str
    wheel: KnownWheel | None
    """The wheel whose name stands before the revision, if any does."""
    role: str | None = None
    """`good`, `bad` or `fixed` if the report says so, or `used` for what the reporter has."""

    @property
    def is_commit(self) -> bool:
        return "." not in self.revision


def find_revisions(report: Document, lines: list[str], script: str) -> Iterator[Stated]:
    """Yield each mention of a revision in the lines of a report, or in its script's comments."""
    rows, actual, setup = report.rows(), report.section(ACTUAL), report.section(ENVIRONMENT)
    texts = ["", *(rows.get(number, line) for number, line in enumerate(lines)), "", ""]
    texts += filter(name_pattern().search, re.findall(r"^#.{,200}", script, re.M))
    foreign = set(re.findall(rf"\w==({VERSION})", name_pattern().sub(" ", "\n".join(texts))))
    numbers = (number for number, text in enumerate(texts) if _REVISION.search(text))
    for number in islice(numbers, _MOST_LINES):
        text, is_setup = texts[number], number - 1 in setup
        above = next(filter(None, reversed(texts[max(number - 2, 0) : number])), "")
        below = next(filter(None, texts[number + 1 : number + 3]), "")
        if _WRAP.match(f"{texts[number - 1]}\n{text}"):
            text = f"{above} {text}"
        if _WRAP.match("\n".join(texts[number : number + 2])):
            text = f"{text} {below}"
        found = _mentions(text, is_setup, number - 1 in actual)
        mentions = [(match, wheel) for match, wheel in found if wheel or match[0] not in foreign]
        for match, _ in reversed(mentions):
            text = text[: match.start()] + MARK + text[match.end() :]
        words = _FILLER.sub("", name_pattern().sub("", text))
        roles = roles_in(words)
        # Any other word of success, in the line or near it, may be about this revision.
        lead_in = next(filter(_LEAD_IN.match, reversed(texts[max(number - 40, 0) : number])), "")
        near = [lead_in, above] if below.startswith("#") else [lead_in, above, below]
        loose = [line for line in near if not _REVISION.search(line)]
        may_pass = any(map(has_passing_word, loose if "good" in roles else [*loose, words]))
        is_bare = not re.search(r"[a-z]{2}", words, re.I)
        for (match, wheel), role in zip(mentions, roles, strict=True):
            is_labelled = is_bare and (wheel or not match["version"])
            is_used = is_setup or is_labelled or match["browsed"] or _IN_USE.search(text)
            role = role or ("used" if is_used and not may_pass else None)
            yield Stated(match[match.lastgroup or 0].lower(), wheel, role)


def _mentions(
    text: str, is_setup: bool, is_output: bool
) -> Iterator[tuple[re.Match[str], KnownWheel | None]]:
    """Yield TVM's revisions in a line, each with the wheel that is named before it."""
    is_foreign = False  # as the second number is in "gadget 0.7.0 works but 0.7.1 fails"
    for match in islice(_REVISION.finditer(text), _MOST_A_LINE):
        before, found = text[: match.start()][-_REACH:], match[0].lower().lstrip("v")
        names = list(name_pattern().finditer(before))
        wheel = wheel_called(names[-1][0]) if names else None
        lead = _FILLER.sub("", before[names[-1].end() if names else 0 :]).rstrip(" \t:")
        is_named = bool(wheel) and not lead.strip()
        is_in_row = "|" in before and not name_pattern().search(text)
        is_ours = is_named or bool(_LEAD.search(lead) and not is_foreign and not is_in_row)
        is_foreign = not is_ours and found.startswith("0.")
        # Scripts print results such as `TVM: 0.5`, which need a label to count as a revision.
        is_printed = is_output or (not is_setup and re.search(r"[:=\[]\W*$", before))
        is_labelled = re.search(r"(?:commit|version|release|==)\W*$", before, re.I)
        if match["link"] and name_pattern().fullmatch(match["project"]):
            yield match, wheel_called(match["project"])
        elif is_ours and match["hash"]:
            is_plain = re.fullmatch(r"\d+(?:e\d+)?|[a-f]+", found)  # a number or a word
            if is_labelled or not (is_plain or (is_output and before.rstrip()[-1:] in ":=[,")):
                yield match, wheel
        # TVM's own versions start with 0, and a vendor's need not.
        elif is_ours and re.match(r"\d" if wheel and not wheel.repo else r"0\.[1-9]", found):
            is_decimal = re.fullmatch(r"\d+\.\d+", match[0])
            if is_labelled or not is_decimal or (is_named and not is_printed):
                yield match, wheel
