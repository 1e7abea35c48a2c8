"""Writes what triage found: the page of all reports, the page of each, and its comment."""

import base64
import hashlib
from collections import Counter
from collections.abc import Sequence
from urllib.parse import quote

from tvmbisect import __version__
from tvmbisect.report import document, markup, triage_wording
from tvmbisect.report.document import Badge, Block, Code, Line, Link, LogLink, Section, Span
from tvmbisect.report.html import templates
from tvmbisect.report.triage_wording import STATUSES, Names, culprit_title, headline
from tvmbisect.report.wording import one_line, revision
from tvmbisect.results.triage import Outcome, Triage, TriagedReport

_TO_INDEX = "../../"
_LONGEST_SCRIPT = 100_000
_MOST_OUTCOMES_IN_COMMENT = 8


def render_page(triage: Triage) -> str:
    """Return index.html, which needs no other file."""
    script = templates().get_template("triage.js").render()
    tally = Counter(report.status for report in triage.reports)
    page = templates().get_template("triage.html")
    return page.render(
        triage=triage,
        words=triage_wording,
        short=Names.of(triage),
        tally={status: tally[status] for status in STATUSES if tally[status]},
        link=document.link,
        file_link=_file_link,
        script=script,
        # The page's policy lets this script run, and no other.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=__version__,
    )


def render_evidence(
    triage: Triage, report: TriagedReport, script: str | None, search_page: str | None
) -> str:
    """Return a report's own page. `search_page`, like a log, is relative to index.html."""
    search = _file_link("How the change was found", search_page, _TO_INDEX)
    opening = document.facts(
        ("Report", [document.link(Code(report.report), report.url), "closed" * report.is_closed]),
        ("Title", [one_line(report.title, 300)]),
        *_findings(report),
        ("Search", [search] if isinstance(search, Link) else []),
        ("Tested", [Code(triage.repo), "up to", Code(revision(triage.at))]),
    )
    listing = [document.Verbatim(script, _LONGEST_SCRIPT, "python")] if script else []
    sections = [
        Section("Outcomes, oldest first", _outcomes(report.outcomes, with_logs=True)),
        Section("Script", listing),
    ]
    page = templates().get_template("triage_evidence.html")
    return page.render(
        report=report,
        status=STATUSES[report.status],
        headline=headline(triage, report),
        opening=opening,
        sections=[section for section in sections if section.blocks],
        index=f"{_TO_INDEX}index.html",
        version=__version__,
    )


def render_comment(triage: Triage, report: TriagedReport) -> str:
    """Return the Markdown of a short comment on the report's issue, which notifies nobody."""
    shown = _around_changes(report.outcomes)[-_MOST_OUTCOMES_IN_COMMENT:]
    blocks = [
        document.Paragraph([one_line(report.reason, 1000)]),
        *document.facts(*_findings(report)),
        *_outcomes(shown, with_logs=False),
        document.Paragraph(["Written by tvmbisect, which tested up to", Code(revision(triage.at))]),
    ]
    title = markup.heading(3, headline(triage, report))
    return markup.join([title, *filter(None, map(markup.block, blocks))])


def _findings(report: TriagedReport) -> list[tuple[str, Line]]:
    culprit = document.link(Code(revision(report.culprit or "")), report.culprit_url)
    named = [culprit, one_line(culprit_title(report), 200)] if report.culprit else []
    return [
        ("Fix" if report.status == "fixed" else "Culprit", named),
        ("Where", [one_line(report.where, 300)]),
        ("Last changed by", [one_line(report.last_changed_by, 100)]),
        ("Duplicate of", [Code(report.duplicate_of)] if report.duplicate_of else []),
    ]


def _around_changes(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """Keep the first and the last outcome of each run of equal verdicts."""
    verdicts = [None, *(outcome.verdict for outcome in outcomes), None]
    return [one for at, one in enumerate(outcomes) if len({*verdicts[at : at + 3]}) > 1]


def _outcomes(outcomes: Sequence[Outcome], *, with_logs: bool) -> list[Block]:
    def row(outcome: Outcome) -> list[Line]:
        log = _file_link("log", outcome.log if with_logs else None, _TO_INDEX)
        return [
            [Code(revision(outcome.revision))],
            [Badge(outcome.verdict)],
            [Code(one_line(outcome.summary, 200))] if outcome.summary else [],
            [one_line("; ".join(outcome.ports), 2000 if with_logs else 200)],
            [log] if isinstance(log, Link) else [],
        ]

    headers = ("Revision", "Verdict", "Details", "Ports", "Log")
    return document.table(headers, [row(outcome) for outcome in outcomes])


def _file_link(label: str, path: str | None, to_index: str = "") -> Span:
    """Return a link to a file in the folder of index.html, or the label alone for any other."""
    if path and LogLink(label, path).stays_inside:
        return Link(label, to_index + quote(path))
    return label
