"""Turns hints into a prior. No hint rules a commit out, so a wrong hint only costs time."""

from collections.abc import Collection, Sequence

import numpy as np

from tvmbisect.search.model import Floats

_GOOD_END_HAS_IT = 0.01
# Suspects take this share from the others, so a wrong hint costs -log2(1 - share) builds.
_SUSPECTS_SHARE = 0.45
_WINDOW_SHARE = 0.9


def prior(
    last: int,
    suspects: Sequence[Collection[int]] = (),
    *windows: Collection[int] | None,
) -> Floats:
    """Return, for each position, the probability that the bug begins there.

    `suspects` are groups of positions, strongest first. `windows` are ranges that probably hold the
    culprit, according to the releases or the user.
    """
    weights = np.full(last + 1, 1 / last)
    groups = [list(group) for group in suspects if group]
    if groups:
        shares = 0.25 ** np.arange(len(groups))
        weights *= 1 - _SUSPECTS_SHARE
        for group, share in zip(groups, shares / shares.sum(), strict=True):
            weights[group] += _SUSPECTS_SHARE * share / len(group)
    for window in (list(window) for window in windows if window):
        inside = weights[window] / weights[window].sum()
        weights *= 1 - _WINDOW_SHARE
        weights[window] += _WINDOW_SHARE * inside
    weights[0] = _GOOD_END_HAS_IT
    return weights
