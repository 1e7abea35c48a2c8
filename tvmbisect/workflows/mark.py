"""Records a person's verdicts, and reads those of a `git bisect log`."""

from tvmbisect.errors import BadInput
from tvmbisect.history.model import short
from tvmbisect.oracle.marks import Marking, Marks, Opinion
from tvmbisect.probe.session import Session
from tvmbisect.spec.bisect_log import BisectLog
from tvmbisect.spec.load import Spec
from tvmbisect.workflows.case import OpenCase, find_revision


def mark(spec: Spec, session: Session, start: str | None, end: str, verdict: Marking) -> list[str]:
    """Mark `end`, or every commit in `start..end`. Return the marked ones, oldest first."""
    history = session.history(spec)
    revisions = [newest := find_revision(spec, history, end, "REV")]
    if start is not None:
        oldest = find_revision(spec, history, start, "REV")
        if oldest == newest or not history.is_ancestor(oldest, newest):
            cause = f"{short(oldest)} is not older than {short(newest)}"
            raise BadInput(cause, "Write OLDER..NEWER.")
        revisions = history.with_merged_sides(history.between(oldest, newest).steps(), oldest)
    Marks(session.cache, spec).put(revisions, verdict)
    return revisions


def marks_of(case: OpenCase, log: BisectLog | None) -> Marks:
    replayed: dict[str, Opinion] = {}
    if log:
        # Git calls the newer side bad even in the search for a fix, so the case's ends decide.
        kinds = {case.history.between(good, case.bad).kind for good in case.good_ends}
        is_fix = kinds == {"fix"} or (log.is_for_fix and kinds != {"break"})
        opinions: dict[str, Opinion] = {"old": "good", "new": "bug", "skip": "skip"}
        if is_fix:
            opinions["old"], opinions["new"] = "bug", "good"
        for entry in log.entries:
            revision = find_revision(case.spec, case.history, entry.revision, entry.place)
            replayed[revision] = opinions[entry.side]
    marks = Marks(case.session.cache, case.spec, replayed)
    if marks.are_outdated:
        case.progress.say("warning: the case's marks were for another repro, so they are ignored")
    return marks
