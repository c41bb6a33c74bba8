"""All that is measured between two visits, before it is summed up or tested."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.follow.matching import Placed
from napari_vesselunc.follow.stretch import Stretches, stretches
from napari_vesselunc.follow.twins import Twins, shared_anatomy, twins
from napari_vesselunc.measure.equivalents import site_widths

USABLE = 30.0  # the relative variance beyond which a segment says next to nothing
_UNSTEADY = 5000.0  # the precision at which a vessel's own noise halves that of its points
_LEAST_SCATTER, _FEWEST = 0.004, 8
_APART = 0.025  # how far a vessel's true log ratio usually lies from that of its kind
_CLEARLY = 6.0  # in variances of its noise: from here on, a vessel is taken to go its own way


class Steadied(NamedTuple):
    """By segment. Errors are over the pair's `scatter`."""

    log_ratio: NDArray[np.float64]
    own_variance: NDArray[np.float64]
    shared_error: NDArray[np.float64]  # with the others of its kind


@dataclass(frozen=True, eq=False)
class Comparison:
    forward: Twins  # on the first visit's graph
    backward: Twins  # on the later's
    stretches: Stretches

    @classmethod
    def of(cls, first: Placed, later: Placed) -> Comparison:
        shared = shared_anatomy(first, later)
        forward, backward = twins(first, later, shared), twins(later, first, shared)
        partner = np.where(forward.states[first.owner] > 0, forward.partner, -1)
        return cls(forward, backward, stretches(first, later, partner))

    @cached_property
    def chain(self) -> NDArray[np.int64]:
        """By compared place: its anatomical segment among the first visit's."""
        return self.forward.chains.of_edge[self.forward.visit.owner[self.stretches.points]]

    def by_vessel(self, counting: NDArray | float = 1.0) -> tuple[NDArray, NDArray]:
        """Give each segment's log ratio of widths, and its variance over the `scatter` squared.

        `counting` weighs the compared places.
        """
        weight, count = self.stretches.precision * counting, len(self.forward.chains.kind)
        total = np.bincount(self.chain, weight, count) + 1e-9
        ratio = np.bincount(self.chain, weight * self.stretches.log_ratio, count) / total
        return ratio, 1 + _UNSTEADY / total

    @cached_property
    def scatter(self) -> float:
        """How far a long, clear vessel's log ratio strays from the others of its kind.

        It is this pair's own measure of noise. NaN if too few vessels are compared.
        """
        (ratio, variance), kinds = self.by_vessel(), self.forward.chains.kind
        groups = [(variance < USABLE) & (kinds == kind) for kind in range(2)]
        strays = [
            abs(ratio[g] - np.median(ratio[g])) / variance[g] ** 0.5 for g in groups if g.any()
        ]
        if sum(map(len, strays)) < _FEWEST:
            return np.nan
        return max(1.48 * float(np.median(np.concatenate(strays))), _LEAST_SCATTER)

    def steadied(self, counting: NDArray | float = 1.0) -> Steadied:
        """Draw each segment's ratio towards that of its kind's wide vessels, as far as it is noisy.

        This is empirical Bayes with a heavy tail: a vessel that clearly differs keeps its own.
        `counting` is as for `by_vessel`.
        """
        (whole, variance), kinds = self.by_vessel(), self.forward.chains.kind
        widths = site_widths(self.forward.geometry, self.forward.chains, 0)[:, 0]
        weights = np.nan_to_num(widths) ** 2 / (1 + variance)
        weights /= np.bincount(kinds, weights)[kinds] + 1e-12
        usual = np.bincount(kinds, weights * whole)[kinds]
        usual_variance = np.bincount(kinds, weights**2 * variance)[kinds]
        own, variance = self.by_vessel(counting)
        noise = self.scatter**2 * variance
        spread = np.maximum(_APART**2, (own - usual) ** 2 - _CLEARLY * noise)
        kept = spread / (spread + noise)
        return Steadied(
            usual + kept * (own - usual), kept * variance, (1 - kept) * usual_variance**0.5
        )
