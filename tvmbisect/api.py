"""The functions that `tvmbisect` exports, and that its commands call. docs/api.md has examples.

They print nothing, never exit, and change neither the environment nor the working folder. What
goes wrong is raised as a `tvmbisect.Error`, with a cause and a remedy.
"""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Unpack, get_args

from tvmbisect.errors import BadInput, as_error, parsed
from tvmbisect.events import Listener, Progress
from tvmbisect.oracle.manual import Asker
from tvmbisect.oracle.marks import Marking
from tvmbisect.report.publish import post_trial
from tvmbisect.report.trial import write_trial
from tvmbisect.results.explanation import Part
from tvmbisect.results.result import Probe, Trial
from tvmbisect.results.triage import Triage
from tvmbisect.spec.bisect_log import read_bisect_log
from tvmbisect.spec.case import Case
from tvmbisect.spec.flags import StrPath
from tvmbisect.spec.keywords import Keywords, TriageKeywords
from tvmbisect.spec.load import case_of_flags, find_cases
from tvmbisect.spec.values import check_inner_path, check_issue
from tvmbisect.workflows import check as checking
from tvmbisect.workflows import explain as explaining
from tvmbisect.workflows import mark as marking
from tvmbisect.workflows import prebuild as prebuilding
from tvmbisect.workflows import scan as scanning
from tvmbisect.workflows import try_patch as trial
from tvmbisect.workflows import watch as watching
from tvmbisect.workflows.batch import Findings, start_batch
from tvmbisect.workflows.bisect import FinishedSearch, Guidance, search_case
from tvmbisect.workflows.case import OpenCase, open_case, open_range
from tvmbisect.workflows.plan import Forecast, forecast
from tvmbisect.workflows.suite import is_suite, search_suite
from tvmbisect.workflows.try_suite import try_on_suite
from tvmbisect.workflows.untested_changes import warn_of_uncommitted
from tvmbisect.workflows.watch_suite import watch_suite

if TYPE_CHECKING:
    from tvmbisect.draft.write import Drafted
    from tvmbisect.workflows.port import PortedFile

CaseSource = StrPath | Case
"""A case file, a script or a `Case`. Functions that take several also take a folder of cases."""
_NO_REPRO = {"run": ("true", "--ask")}  # a person may need only the build


def bisect(
    case: CaseSource | Sequence[CaseSource],
    *,
    confirm: bool = False,
    post: str | bool = False,
    keep_going: bool = False,
    ask: Asker | None = None,
    replay: StrPath | None = None,
    paths: Sequence[str] | None = None,
    out: StrPath | None = None,
    on_event: Listener | None = None,
    **keywords: Unpack[Keywords],
) -> Findings:
    """Find the commit that broke or fixed each case. Repeating a stopped call resumes it.

    There is one result for each search, so two for a case with `fixed`. A search with no single
    answer is no error: its `status` says why.

    `confirm` reruns the final pair with upstream's flags, and tries the cure even where that is
    costly. `post` is an issue to comment on, or True for each case's `post_to`. With
    `keep_going`, an error in one case is listed in the findings' `errors` instead of raised. `out`
    is a folder for the reports, the logs and the journal; without it, nothing is written outside
    the cache.

    `ask` is handed each build, and gives its verdict. `replay` is a `git bisect log` to start from.
    Commits that touch `paths` are tried first.
    """
    guidance = _guidance(confirm, ask, replay, paths)
    return _search(case, (), guidance, post, keep_going, _path(out), on_event, keywords)


def explain(
    case: CaseSource | Sequence[CaseSource],
    *,
    only: Part | Sequence[Part] | None = None,
    confirm: bool = False,
    post: str | bool = False,
    keep_going: bool = False,
    replay: StrPath | None = None,
    paths: Sequence[str] | None = None,
    out: StrPath | None = None,
    on_event: Listener | None = None,
    **keywords: Unpack[Keywords],
) -> Findings:
    """Run `bisect`, and add an `explanation` to each result: hunks, a pass and a small repro.

    `only` names the parts that are wanted. The files that an explanation names are written to
    `out`; without it, their text is still in the result.
    """
    parts: Sequence[Part] = [only] if isinstance(only, str) else only or explaining.PARTS
    for part in set(parts).difference(explaining.PARTS):
        raise BadInput(f"only: there is no part {part!r}", "Give hunks, pass or repro.")
    guidance = _guidance(confirm, None, replay, paths)
    return _search(case, parts, guidance, post, keep_going, _path(out), on_event, keywords)


def check(
    case: CaseSource,
    *,
    at: str,
    out: StrPath | None = None,
    on_event: Listener | None = None,
    **keywords: Unpack[Keywords],
) -> Probe:
    """Run a case at one revision. It is judged as `bisect` would judge it."""
    source = _one(case)
    defaults = {"bad": (at, "--at")}
    with start_batch(
        ("check", at), [source], keywords, _path(out), on_event, defaults=defaults
    ) as batch:
        opened = batch.open(source, open_case)
        revision = opened.resolve(at, "--at")
        warn_of_uncommitted(opened.history, [revision], opened.progress)
        has_bad_end = opened.spec.places["bad"] != "--at"
        return batch.redacted(checking.check(opened, revision, has_bad_end=has_bad_end))


def try_patch(
    case: CaseSource,
    *,
    patch: StrPath,
    at: str | None = None,
    post: str | bool = False,
    out: StrPath | None = None,
    on_event: Listener | None = None,
    **keywords: Unpack[Keywords],
) -> Trial:
    """Run a case without and with a patch, by default at its bad end.

    `patch` is a diff file, a checkout with uncommitted changes, a commit, `A..B`, a branch or a
    pull request. A reversed range is a revert. A patch that does not apply is `BadInput`.
    `post` is as in `bisect`.
    """
    source, text, folder = _one(case), os.fspath(patch), _path(out)
    defaults = {"bad": (at, "--at")} if at else {}
    with start_batch(
        ("try", text, at), [source], keywords, folder, on_event, _issue(post), defaults=defaults
    ) as batch:
        opened = batch.open(source, open_case)
        issue = batch.issue_for(opened.spec)
        if post and not issue:
            raise BadInput("--post: the case has no post_to", "Pass --post OWNER/REPO#N.")
        revision = opened.resolve(at, "--at") if at else opened.bad
        proposal = trial.read_proposal(opened, text)
        try_it = try_on_suite if is_suite(opened.spec) else trial.try_patch
        tried = batch.redacted(try_it(opened, revision, proposal))
        if folder:
            write_trial(tried, folder)
        if issue:
            post_trial(tried, issue, batch.session.progress, opened.spec.stored_name)
        return tried


def mark(
    case: CaseSource, revision: str, verdict: Marking, **keywords: Unpack[Keywords]
) -> list[str]:
    """Store a person's verdict, as a hint for searches or an answer for `ask`. A `skip` holds.

    `revision` may be `A..B`, which leaves out A. The revisions that were marked are returned.
    """
    if verdict not in get_args(Marking):
        raise BadInput(f"{verdict!r} is not a verdict", "Give good, bug, skip or forget.")
    source, (start, dots, end) = _one(case), revision.rpartition("..")
    defaults = {"bad": (end, "REV"), **_NO_REPRO}
    with start_batch("mark", [source], {**keywords, "fresh": False}, defaults=defaults) as batch:
        return marking.mark(
            batch.load(source), batch.session, start if dots else None, end, verdict
        )


def scan(
    case: CaseSource,
    *,
    points: int = 16,
    out: StrPath | None = None,
    on_event: Listener | None = None,
    **keywords: Unpack[Keywords],
) -> list[scanning.Stretch]:
    """Map the outcomes over a case's range, oldest first, starting from `points` even probes."""
    if points < 2:
        raise BadInput(f"points: {points} is too few", "A scan needs at least its two ends.")
    source = _one(case)
    with start_batch("scan", [source], keywords, _path(out), on_event) as batch:
        return batch.redacted(scanning.scan(batch.open(source, open_range), points))


def plan(
    case: CaseSource, *, on_event: Listener | None = None, **keywords: Unpack[Keywords]
) -> list[Forecast]:
    """Forecast each of a case's searches. Nothing is built or run."""
    source = _one(case)
    with start_batch("plan", [source], {**keywords, "fresh": False}, None, on_event) as batch:
        return forecast(batch.open(source, open_range))


def prebuild(
    case: CaseSource, *, on_event: Listener | None = None, **keywords: Unpack[Keywords]
) -> prebuilding.Prebuilt:
    """Put every distinct build between a case's ends into `store`. The repro is not run.

    What the store has is not built again, so the same call resumes, and a later end extends it.
    """
    source = _one(case)
    with start_batch(
        "prebuild", [source], keywords, None, on_event, defaults=_NO_REPRO, fills_store=True
    ) as batch:
        return prebuilding.prebuild(batch.open(source, open_range))


def port(
    paths: StrPath | Sequence[StrPath],
    *,
    to: str,
    write: bool = False,
    on_event: Listener | None = None,
    **keywords: Unpack[Keywords],
) -> "list[PortedFile]":
    """Port Python files, or folders of them, to the API of the revision `to`.

    The files are changed only with `write`. What cannot be ported is no error, and neither is a
    file that does not parse: each file's `unported` lists it.
    """
    from tvmbisect.workflows import port as porting  # LibCST is slow to import

    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    files, source = porting.python_files(list(map(Path, given))), case_of_flags("true")
    defaults = {"bad": (to, "--to")}
    with start_batch(("port", to), [source], keywords, None, on_event, defaults=defaults) as batch:
        return porting.port(batch.open(source, porting.open_revision), files, write=write)


def new(name: StrPath, *, source: StrPath, on_event: Listener | None = None) -> "Drafted":
    """Draft the case `name` and its script from a bug report or a CI log.

    `source` is a file, an issue's URL or `OWNER/REPO#N`. Nothing is overwritten or run.
    """
    from tvmbisect.draft.write import draft_case  # keeps the other commands quick to start

    progress = Progress((on_event,) if on_event else ())
    try:
        return draft_case(Path(name).expanduser(), os.fspath(source), progress)
    except OSError as error:
        raise as_error(error) from error


def watch(
    case: CaseSource | Sequence[CaseSource],
    *,
    state: StrPath | None = None,
    branch: str | None = None,
    post: bool = False,
    keep_going: bool = False,
    out: StrPath | None = None,
    on_event: Listener | None = None,
    **keywords: Unpack[Keywords],
) -> Findings:
    """Test each case at the tip, and bisect those whose outcome has changed since the last call.

    Only changes are reported, and `post` sends them to each case's `post_to`. `state` is the folder
    for each case's last outcome, by default one in the cache. The rest is as in `bisect`.
    """
    defaults = {"bad": (branch, "--branch") if branch else ("latest", "the tip")}
    with start_batch(
        "watch", _several(case), keywords, _path(out), on_event, bool(post), defaults=defaults
    ) as batch:
        folder = _path(state) or batch.session.cache.folder("watch")

        def watch_one(opened: OpenCase) -> None:
            spec, file = opened.spec, watching.StateFile(folder, opened.spec, branch)
            watch_it = watch_suite if is_suite(spec) else watching.watch
            update = watch_it(opened, file.load(), branch)
            batch.add_suite(update.suite)
            for searched in update.searches:
                batch.add(searched)
            if update.searches:
                batch.post(opened, file.suffix)
            remarks = batch.redacted(update.remarks)
            batch.findings.remarks.extend(f"{spec.name}: {remark}" for remark in remarks)
            file.save(update.state)

        return batch.work_on_each(open_case, watch_one, keep_going=keep_going)


def triage(
    sources: StrPath | Sequence[StrPath],
    *,
    labels: str | Sequence[str] = (),
    at: str | None = None,
    state: StrPath | None = None,
    post: bool = False,
    out: StrPath | None = None,
    on_event: Listener | None = None,
    **keywords: Unpack[TriageKeywords],
) -> Triage:
    """Run the script of each bug report at the newest revision `at` and at older releases.

    A source is a report's file, a folder of them, `OWNER/REPO#N`, or `OWNER/REPO` for its issues
    with all the `labels`. With `state`, a folder, only what is new since the last call is done.
    `post` comments on each issue whose status has changed. The page is written to `out`.

    An error in one report, or the end of the budget, is not raised: `unfinished` lists it.
    """
    from tvmbisect.workflows import triage as triaging  # Markdown's parser is slow to import

    given = [sources] if isinstance(sources, str | os.PathLike) else sources
    names, wanted = (
        [os.fspath(one) for one in given],
        [labels] if isinstance(labels, str) else labels,
    )
    for name in keywords.keys() - TriageKeywords.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {name!r}")
    folders = triaging.Folders(_path(state), _path(out))
    with start_batch(("triage", names, wanted), [], keywords, None, on_event) as batch:
        return triaging.triage(batch, names, wanted, at, folders, post=post)


def _search(
    case: CaseSource | Sequence[CaseSource],
    parts: Sequence[Part],
    guidance: Guidance,
    post: str | bool,
    keep_going: bool,
    out: Path | None,
    on_event: Listener | None,
    keywords: Keywords,
) -> Findings:
    defaults = (guidance.log.ends() if guidance.log else {}) | (_NO_REPRO if guidance.ask else {})
    with start_batch(
        "bisect", _several(case), keywords, out, on_event, _issue(post), defaults=defaults
    ) as batch:

        def search_one(opened: OpenCase) -> None:
            searches: Iterable[FinishedSearch]
            if is_suite(opened.spec) and not guidance.ask:
                searches = (whole := search_suite(opened, guidance)).searches
                batch.add_suite(whole.suite)
            else:
                searches = search_case(opened, guidance)
            for number, searched in enumerate(searches):
                if parts:
                    is_only = len(batch.sources) == 1 and not opened.fixed and not number
                    folder = explaining.folder_for(opened.spec, searched.result, out, is_only)
                    searched = explaining.explain(searched, parts, folder)
                batch.add(searched)
            batch.post(opened)

        return batch.work_on_each(open_range, search_one, keep_going=keep_going)


def _guidance(
    confirm: bool, ask: Asker | None, replay: StrPath | None, paths: Sequence[str] | None
) -> Guidance:
    if confirm and ask:
        raise BadInput("--confirm cannot be used with --ask", "Give one of them.")
    listed = [paths] if isinstance(paths, str) else paths or ()
    inner = tuple(parsed("--path", check_inner_path, path) for path in listed)
    return Guidance(confirm, ask, read_bisect_log(Path(replay)) if replay else None, inner)


def _issue(post: str | bool) -> str | bool:
    return parsed("--post", check_issue, post) if isinstance(post, str) else post


def _one(case: CaseSource) -> Path | Case:
    return case if isinstance(case, Case) else Path(case)


def _several(cases: CaseSource | Sequence[CaseSource]) -> list[Path | Case]:
    if isinstance(cases, str | os.PathLike | Case):
        cases = [cases]
    return find_cases([_one(case) for case in cases])


def _path(folder: StrPath | None) -> Path | None:
    return Path(folder).expanduser() if folder else None
