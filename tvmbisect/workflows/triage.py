"""One pass over bug reports. `triage` has the steps in order."""

import pickle
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from tvmbisect import __version__
from tvmbisect.errors import (
    EXPECTED,
    BudgetSpent,
    Error,
    ExitCode,
    Interrupted,
    MachineTrouble,
    as_error,
)
from tvmbisect.github import comments
from tvmbisect.github.client import GitHub
from tvmbisect.report.triage import render_comment, render_page
from tvmbisect.report.triage_wording import headline
from tvmbisect.results.folder import locked
from tvmbisect.results.triage import ReportStatus, Triage, TriagedReport
from tvmbisect.spec.case import Case
from tvmbisect.spec.load import nearest_config
from tvmbisect.triaging.duplicates import Candidate, originals_of
from tvmbisect.triaging.folder import PAGE, SUMMARY, ReportFolder, ReportState, claim
from tvmbisect.triaging.sources import Report, list_reports
from tvmbisect.util.files import digest, sha256_of, write_text
from tvmbisect.util.units import natural_order
from tvmbisect.workflows.batch import Batch
from tvmbisect.workflows.case import OpenCase, find_revision, open_case
from tvmbisect.workflows.triage_report import ReportTriager
from tvmbisect.workflows.triage_survey import Releases

NO_REPRO = Case(bad="latest", run="true", untrusted=True)
_OF_THE_MACHINE = {"docker": {"base_image", "build_network"}}


@dataclass(frozen=True)
class Folders:
    state: Path | None
    out: Path | None


@dataclass
class _Entry:
    """What a pass holds in memory for one report. The rest waits on disk."""

    folder: ReportFolder
    url: str | None
    is_closed: bool
    inputs: str
    last_run: float
    """When it got its answer. It is 0 if it has none for its present text."""
    waiting: Path | None = None
    """The file with the report's text, unless there is nothing to do."""


@dataclass
class _Pass:
    triager: ReportTriager
    github: Callable[[], GitHub]
    root: Path
    keeps_state: bool
    triage: Triage
    entries: list[_Entry] = field(default_factory=list)
    errors: list[ExitCode] = field(default_factory=list)

    def list_all(self, reports: Iterable[Report], spool: Path) -> None:
        """Read every report before any is run, since a tracker's pages shift over the hours."""
        base, taken = self.triager.base.spec, dict[Path, str]()
        case = base.case.model_dump(mode="json", exclude={"bad"}, exclude_defaults=True)
        config = base.config.model_dump(mode="json", exclude=_OF_THE_MACHINE)
        settings = digest(__version__, base.repo, case, config)
        for report in reports:
            files = [(file.name, sha256_of(file)) for file in report.files]
            inputs = digest(settings, report.text, report.fault, files)
            names = (f"{report.name}-{n}" if n > 1 else report.name for n in count(1))
            folders = (ReportFolder(self.root, name) for name in names)
            # Files in two folders may have one name, but an issue's name is its own.
            folder = next(f for f in folders if report.url or taken.get(f.path, inputs) == inputs)
            if folder.path in taken:  # two sources name it
                continue
            taken[folder.path], old = inputs, self._stored(folder)
            current = old if old and old.inputs == inputs else None
            last_run = current.time if current else 0
            entry = _Entry(folder, report.url, report.is_closed, inputs, last_run)
            if not current or current.at != self.triage.at:
                entry.waiting = spool / str(len(taken))
                entry.waiting.write_bytes(pickle.dumps(replace(report, name=folder.report)))
            self.entries.append(entry)

    def work(self) -> None:
        """Run the new reports, and then those that have waited longest, so that none starves."""
        waiting = [entry for entry in self.entries if entry.waiting]
        waiting.sort(key=lambda entry: entry.last_run)
        progress, options = self.triager.base.progress, self.triager.base.session.options
        for number, entry in enumerate(waiting):
            try:
                if number and options.seconds_left() == 0:
                    raise BudgetSpent
                said = headline(self.triage, self._work_on(entry))
            except (Exception, KeyboardInterrupt) as caught:  # no report may stop the others
                error = _as_error(caught)
                self.errors.append(error.exit_code)
                said = progress.redact(_sentence(error))
                if isinstance(error, BudgetSpent | Interrupted):
                    self.triage.unfinished |= {one.folder.report: said for one in waiting[number:]}
                    return
                self.triage.unfinished[entry.folder.report] = said
            progress.say(f"{entry.folder.report} ({number + 1} of {len(waiting)}): {said}")

    def collect(self) -> None:
        """Read each report's answer, and mark the duplicates among them."""
        candidates = []
        # Of several reports of one bug, the oldest that is still open is the one to keep.
        for entry in sorted(self.entries, key=_seniority):
            if not (entry.last_run and (state := entry.folder.load())):
                continue
            result = state.result
            result.url, result.is_closed = entry.url, entry.is_closed
            self.triage.reports.append(result)
            if state.signature:
                history = digest(result.status, result.culprit, state.fingerprints)
                candidates.append(Candidate(result.report, history, state.signature))
        originals = originals_of(candidates)
        for result in self.triage.reports:
            result.duplicate_of = originals.get(result.report)
        self.triage.reports.sort(key=lambda result: natural_order(result.report))

    def write(self, out: Path | None) -> None:
        for result in self.triage.reports:
            folder = ReportFolder(self.root, result.report)
            result.evidence = f"{folder.name}/{PAGE}"
            self.triager.write_page(folder, result, self.triage)
            if out and out != self.root:
                folder.copy_to(out)
        self.triage.exit_code = ExitCode.worst(self.errors)
        for root in dict.fromkeys([self.root, out or self.root]):
            write_text(root / SUMMARY, self.triage.model_dump_json(indent=2) + "\n")
            write_text(root / PAGE, render_page(self.triage))

    def post(self) -> None:
        progress = self.triager.base.progress
        for result in self.triage.reports:
            if not result.url or result.report in self.triage.unfinished:
                continue
            folder = ReportFolder(self.root, result.report)
            if not (state := folder.load()) or not _is_worth_a_comment(result, state.posted):
                continue
            try:
                body = render_comment(self.triage, result)
                url = comments.post_status(self.github(), result.report, result.status, body)
            except MachineTrouble as error:  # such as a locked issue
                self.errors.append(error.exit_code)
                progress.say(f"cannot post to {result.report}: {_sentence(error)}")
                continue
            except BudgetSpent as error:
                self.errors.append(error.exit_code)
                return
            folder.save(state.model_copy(update={"posted": result.status}))
            if url:
                progress.say(f"posted {url}")

    def _work_on(self, entry: _Entry) -> TriagedReport:
        assert entry.waiting
        session, folder = self.triager.base.session, entry.folder
        report, old = pickle.loads(entry.waiting.read_bytes()), self._stored(entry.folder)
        try:
            if old and entry.last_run:
                state = self.triager.carry_over(report, folder, old)
            else:
                state = self.triager.triage(report, folder, entry.inputs)
        finally:
            session.drop_observations()
        state.posted, entry.last_run = old.posted if old else None, state.time
        state.result = session.progress.redact(state.result)
        folder.save(state)
        return state.result

    def _stored(self, folder: ReportFolder) -> ReportState | None:
        is_fresh = self.triager.base.session.options.fresh
        return folder.load() if self.keeps_state and not is_fresh else None


def triage(
    batch: Batch,
    sources: Sequence[str],
    labels: Sequence[str],
    at: str | None,
    folders: Folders,
    *,
    post: bool,
) -> Triage:
    session = batch.session
    deadline = session.options.deadline
    github = cache(partial(GitHub.from_environment, progress=session.progress, deadline=deadline))
    reports = list_reports(sources, labels, github)
    base = _open_base(batch, at)
    if post:
        session.progress.step(github().check_token())
    with _held(folders) as (root, spool):
        summary = Triage(repo=batch.redacted(base.spec.repo), at=base.bad)
        author_of = cache(partial(_author_of, base, github))
        triager = ReportTriager(base, Releases.up_to(base, base.bad), author_of)
        one = _Pass(triager, github, root, bool(folders.state), summary)
        one.list_all(reports, spool)
        one.work()
        one.collect()
        one.write(folders.out)
        if ExitCode.INTERRUPTED in one.errors:
            raise KeyboardInterrupt
        if post:
            one.post()
    summary.exit_code = ExitCode.worst(one.errors)
    if ExitCode.BUDGET_SPENT in one.errors:
        batch.note(BudgetSpent())  # so that the next pass keeps this one's verification runs
    return summary


def _open_base(batch: Batch, at: str | None) -> OpenCase:
    """Open a case without a repro, so that a mistake that no report made shows at once."""
    config = batch.overrides.config or nearest_config(Path.cwd())
    batch.overrides = replace(batch.overrides, config=config)
    spec = batch.load(NO_REPRO)
    history, settings = batch.session.history(spec), spec.config.triage
    newest = find_revision(spec, history, at, "--at") if at else history.tip()
    timeout = spec.case.timeout if "timeout" in batch.overrides.keys else settings.timeout
    case = spec.case.model_copy(update={"bad": newest, "pip": settings.pip, "timeout": timeout})
    places = spec.places | {"bad": "--at", "pip": f"{config}: triage.pip"}
    return open_case(replace(spec, case=case, places=places), batch.session)


@contextmanager
def _held(folders: Folders) -> Iterator[tuple[Path, Path]]:
    """Lock the folders, and yield the one for the reports' files and one for scratch files."""
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="tvmbisect-")))
        flags = {folders.state: "--state", folders.out: "--out"}
        for folder, flag in flags.items():
            if folder:
                stack.enter_context(locked(folder, flag))
                claim(folder, flag)
        yield folders.state or folders.out or scratch / "triage", scratch


def _author_of(base: OpenCase, github: Callable[[], GitHub], file: str, is_issue: bool) -> str:
    """Ask git who last changed a file. Wheels have no history, so for an issue GitHub is asked."""
    if base.history.has_commits:
        return base.history.last_author(base.bad, file)
    wheels = base.spec.config.wheels.get(base.spec.repo.partition(":")[2])
    address = urlsplit(wheels.repo if wheels and wheels.repo else "")
    with suppress(MachineTrouble, BudgetSpent):  # the answer is whole without the name
        if address.hostname == "github.com" and is_issue:
            return github().last_change(address.path.strip("/"), file) or ""
    return ""


def _is_worth_a_comment(result: TriagedReport, posted: ReportStatus | None) -> bool:
    """Tell whether an issue needs a comment. A closed one does if its bug comes or goes."""
    # Without word of the fix, our last comment would seem current when the bug came back.
    is_gone = result.status == "fixed" and posted in ("regressed", "still_fails")
    return result.status != posted and (not result.is_closed or result.shows_own_bug or is_gone)


def _seniority(entry: _Entry) -> tuple[bool, list[str]]:
    return entry.is_closed, natural_order(entry.folder.report)


def _as_error(caught: BaseException) -> Error:
    if isinstance(caught, EXPECTED):
        return as_error(caught)
    where = traceback.extract_tb(caught.__traceback__)[-1]
    error = Error(
        f"a bug in tvmbisect: {caught!r} at {Path(where.filename).name}:{where.lineno}",
        "Please report it.",
    )
    error.exit_code = ExitCode.CRASHED
    return error


def _sentence(error: Error) -> str:
    return f"{error.cause[0].upper()}{error.cause[1:].removesuffix('.')}. {error.remedy}".strip()
