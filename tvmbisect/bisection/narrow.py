"""The bisection loop: choose candidates, ask the oracle about them, and repeat."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from tvmbisect.events import Narrowed, Progress
from tvmbisect.oracle.protocol import Answer, Oracle
from tvmbisect.probe.model import Request
from tvmbisect.search.belief import Belief
from tvmbisect.search.decide import CONFIDENCE, decide, expected_work
from tvmbisect.search.model import Conclusion, Costs, Evidence, Floats

_LIKELY = 0.9
_FEWEST_TO_GUESS = 16  # a guess that matters is run again, so in a shorter range it saves no time

CostsAfter = Callable[[Collection[int]], Costs]
"""Returns the cost of each position, given the positions that were already probed."""


@dataclass(frozen=True)
class Narrowing:
    conclusion: Conclusion
    answers: Mapping[int, Answer]


def narrow(
    candidates: Sequence[Request],
    oracle: Oracle,
    prior: Floats,
    costs: CostsAfter,
    purpose: str = "",
    progress: Progress | None = None,
) -> Narrowing:
    """Find where the bug begins, given that the first candidate is good and the last is bad."""
    answers = _recall(candidates, oracle, purpose)

    last = len(candidates) - 1
    unclear = Conclusion("unclear", 0, last, confidence=0, rate=1)
    if not all(answers[end].tally().decisive for end in (0, last)):
        return Narrowing(unclear, answers)
    guesses = _guess(candidates, oracle, answers, prior, costs(answers.keys()), progress)
    rebuilt: set[int] = set()
    while True:
        if guesses and not _agree(guesses, answers):
            guesses = {}
        evidence, prices = _evidence(guesses | answers, prior), costs(answers.keys())
        decision = decide(evidence, prices, oracle.width(candidates[0], compiling=prices.compiles))
        if isinstance(decision, Conclusion):
            only_guessed = {decision.low, decision.high} & (guesses.keys() - answers.keys())
            edges = _failed_once(decision, answers) - rebuilt
            if not (only_guessed or edges):
                return Narrowing(decision, answers)
            rebuilt |= edges
            decision = sorted(only_guessed | edges)
        if progress:
            progress.send(_outlook(evidence, prices))
        repeats = [at for at in decision if at in answers]
        if any(answers[at].has_stalled or answers[at].is_by_person for at in repeats):
            return Narrowing(unclear, answers)
        ask, positions = (oracle.ask_again, repeats) if repeats else (oracle.ask, decision)
        asked = ask([candidates[at] for at in positions], purpose)
        answers.update(zip(positions, asked, strict=True))


def narrowed_so_far(candidates: Sequence[Request], oracle: Oracle, prior: Floats) -> Narrowing:
    """Narrow a stopped search's candidates, using only the answers that are stored."""
    answers = _recall(candidates, oracle, "")
    low, high = Belief.of(_evidence(answers, prior)).interval(CONFIDENCE)
    return Narrowing(Conclusion("unclear", low, high, confidence=0, rate=1), answers)


def _recall(candidates: Sequence[Request], oracle: Oracle, purpose: str) -> dict[int, Answer]:
    """Ask about both ends, and recall the stored answers between them."""
    last = len(candidates) - 1
    positions = [0, last, *(at for at in range(1, last) if oracle.knows(candidates[at]))]
    asked = oracle.ask([candidates[at] for at in positions], purpose)
    return dict(zip(positions, asked, strict=True))


def _guess(
    candidates: Sequence[Request],
    oracle: Oracle,
    answers: Mapping[int, Answer],
    prior: Floats,
    costs: Costs,
    progress: Progress | None,
) -> dict[int, Answer]:
    """Shorten a long range with several runs at once, where only guesses can be run that way."""

    def guess_at(position: int) -> Request:
        return replace(candidates[position], series="guess")

    guesses: dict[int, Answer] = {}
    width = oracle.width(guess_at(0), compiling=costs.compiles)
    if width <= oracle.width(candidates[0], compiling=costs.compiles):
        return guesses
    while _agree(guesses, answers):
        evidence = _evidence({**guesses, **answers}, prior)
        low, high = Belief.of(evidence).interval(_LIKELY)
        decision = decide(evidence, costs, width) if high - low > _FEWEST_TO_GUESS else []
        picks = set() if isinstance(decision, Conclusion) else {*decision} - evidence.tallies.keys()
        if len(picks) < 2:
            break
        if progress:
            progress.send(_outlook(evidence, costs))
        asked = oracle.ask(list(map(guess_at, sorted(picks))), "only a guess, run beside others")
        guesses.update(zip(sorted(picks), asked, strict=True))
    return guesses


def _agree(guesses: Mapping[int, Answer], answers: Mapping[int, Answer]) -> bool:
    """Tell whether every run so far passed up to some position, and showed the bug from there on.

    If not, the runs that were made at once may have disturbed each other.
    """
    each = [(at, one) for at, one in (*guesses.items(), *answers.items()) if not one.is_by_person]
    seen = [(at, judgement.verdict) for at, answer in each for judgement in answer.judgements]
    good, bug = ([at for at, verdict in seen if verdict == one] for one in ("good", "bug"))
    return len(good) + len(bug) == len(seen) and max(good, default=-1) < min(bug, default=-1)


def _failed_once(conclusion: Conclusion, answers: Mapping[int, Answer]) -> set[int]:
    """Find the first and last untestable commits, if their build failed only once."""
    edges = {conclusion.low + 1, conclusion.high - 1} if conclusion.outcome == "blocked" else set()
    verdicts = {at: [j.verdict for j in answers[at].judgements] for at in edges & answers.keys()}
    return {at for at in verdicts if verdicts[at] == ["unbuildable"]}


def _evidence(answers: Mapping[int, Answer], prior: Floats) -> Evidence:
    tallies = {at: answer.tally() for at, answer in answers.items()}
    return Evidence(prior, tallies, noisy=any(answer.is_measured for answer in answers.values()))


def _outlook(evidence: Evidence, costs: Costs) -> Narrowed:
    belief = Belief.of(evidence)
    low, high = belief.interval(_LIKELY)
    builds, tests = expected_work(costs, low, high, belief.rate)
    return Narrowed(high - low, builds * costs.build_seconds + tests * costs.test_seconds)
