"""An oracle that answers from a rule, with nothing built or run."""

from collections import defaultdict

import numpy as np

from tvmbisect.oracle.protocol import Answer
from tvmbisect.search.model import Costs
from tvmbisect.verdict.model import Judgement

MOST_RUNS = 2500


class MemoryOracle:
    """`rule(request, earlier_runs)` gives a verdict or a `Judgement`."""

    def __init__(self, rule, *, width=1, built_with=lambda request: request.profile):
        self.runs = defaultdict(list)
        self._rule, self._width, self._built_with = rule, width, built_with

    @property
    def total_runs(self):
        return sum(map(len, self.runs.values()))

    def width(self, like, *, compiling=False):
        return self._width

    def knows(self, request):
        return request in self.runs

    def ask(self, requests, purpose=""):
        self.ask_again([request for request in dict.fromkeys(requests) if not self.knows(request)])
        return [Answer(tuple(self.runs[r]), self._built_with(r)) for r in requests]

    def ask_again(self, requests, purpose=""):
        for request in requests:
            assert self.total_runs < MOST_RUNS, "the search does not end"
            said = self._rule(request, len(self.runs.get(request, ())))
            self.runs[request].append(Judgement(said) if isinstance(said, str) else said)
        return [Answer(tuple(self.runs[r]), self._built_with(r)) for r in requests]


def even_costs(size):
    """Every position needs a build of its own."""
    return lambda probed: Costs(np.arange(size), frozenset(probed), 60, 1)
