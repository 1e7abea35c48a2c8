"""Groups the revisions that were run into stages, each with one outcome."""

from collections.abc import Callable, Mapping, Sequence
from itertools import groupby, pairwise

from tvmbisect.history.model import Range
from tvmbisect.oracle.protocol import Answer
from tvmbisect.results.result import Stage


def stages_of(span: Range, outcomes: Mapping[str, Answer]) -> list[Stage]:
    line = _line_with_change(span, outcomes)
    probed = [at for at, revision in enumerate(line) if revision in outcomes]
    stages = []
    for _, group in groupby(probed, lambda at: _outcome(outcomes[line[at]])):
        positions = list(group)
        first, last = positions[0], positions[-1]
        seen = outcomes[line[first]].deciding
        stages.append(
            Stage(
                first=line[first],
                last=line[last],
                verdict=seen.verdict,
                summary=seen.summary,
                begins_at_first=first - 1 in probed,
            )
        )
    return stages


def locate_stages(
    line: Sequence[str], outcomes: Mapping[str, Answer], run: Callable[[str], Answer]
) -> None:
    """Bisect between neighbouring stages until the revisions on both sides of each change ran."""
    seen = dict(outcomes)
    while True:
        probed = [(at, _outcome(seen[one])) for at, one in enumerate(line) if one in seen]
        middles = [line[(a + b) // 2] for (a, old), (b, new) in pairwise(probed) if old != new]
        if not (wanted := [revision for revision in middles if revision not in seen]):
            return
        seen |= {revision: run(revision) for revision in wanted}


def _line_with_change(span: Range, outcomes: Mapping[str, Answer]) -> Sequence[str]:
    """List a range oldest first. Of two branches, take the one that differs from the merge base."""
    to_good, to_bad = span.revisions[span.oldest :: -1], span.revisions[span.oldest :]
    base = outcomes.get(span.revisions[span.oldest])
    if base and base.verdict in ("good", "bug"):
        return to_good if base.verdict == "bug" else to_bad
    return to_good if span.kind == "fix" else to_bad


def _outcome(answer: Answer) -> tuple[str, str]:
    is_plain = answer.verdict in ("good", "bug") and not answer.deciding.reworded
    return answer.verdict, "" if is_plain else answer.tally().obstacle
