"""What the classifiers see of each segment, segment end and link."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from napari_vesselunc.graph.polylines import Polylines, unit
from napari_vesselunc.imaging.centrelines import map_widths
from napari_vesselunc.imaging.network import Maps, at
from napari_vesselunc.imaging.segments import Layout, end_headings

_NEAR_END, _FAR = 12, 4.0  # points; disc radii, past which all is alike


@dataclass(frozen=True, eq=False)
class Evidence:
    segments: NDArray  # feature rows
    ends: NDArray
    arcs: NDArray  # two rows for each link: forward, backward
    width: NDArray  # by segment
    artery: NDArray  # by segment: mean log-odds against vein
    flow: NDArray  # by segment: mean agreement with the network's direction
    fork: NDArray  # by node
    rim: NDArray  # by node


def soft_logit(score: NDArray) -> NDArray:
    return logit(0.005 + 0.99 * score)


def along(maps: Maps, lines: Polylines) -> tuple[NDArray, NDArray, NDArray]:
    """By point: the width, the log-odds of artery against vein, and the flow along the line."""
    kind = (soft_logit(at(maps.artery, lines.points)) - soft_logit(at(maps.vein, lines.points))) / 2
    flow = np.column_stack([at(maps.flow_row, lines.points), at(maps.flow_col, lines.points)])
    return map_widths(lines, maps.vessel), kind, (flow * lines.tangents).sum(axis=1)


def gather(maps: Maps, layout: Layout) -> Evidence:
    lines, positions = layout.segments, layout.positions
    width, kind, flow = along(maps, lines)
    score = at(maps.centreline, lines.points)
    rim = at(maps.frame.depth, positions)
    fork = at(maps.fork, positions + 2 * layout.headings)
    calibre, mean_score = lines.quantile(width, 0.4), lines.mean(score)

    def near_ends(values: NDArray) -> NDArray:
        total, start, stop = np.r_[0, np.cumsum(values)], lines.first[:-1], lines.first[1:]
        count = np.minimum(stop - start, _NEAR_END)
        sums = [total[start + count] - total[start], total[stop] - total[stop - count]]
        return (np.column_stack(sums) / count[:, None]).ravel()

    from_disc = np.minimum(maps.disc_radii(positions), _FAR)
    own = {
        "length": lines.lengths.repeat(2),
        "score": mean_score.repeat(2),
        "end score": near_ends(score),
        "width": calibre.repeat(2),
        "end width": near_ends(width),
        "kind": lines.mean(kind).repeat(2),
        "end kind": near_ends(kind),
        "outflow": near_ends(flow) * np.tile([-1, 1], len(lines)),
        "arms": layout.arms,
    }
    arcs, best = _arc_features(maps, layout, own)
    crossing = at(maps.crossing, positions + 2 * layout.headings)
    ahead = at(maps.centreline, positions + 5 * layout.headings)
    unsigned = [np.abs(column) if "kind" in name else column for name, column in own.items()]
    ends = np.column_stack([*unsigned, rim, fork, crossing, ahead, from_disc, *best])

    def both_ends(values: NDArray) -> list[NDArray]:
        return list(np.sort(values.reshape(-1, 2)).T)

    segments = np.column_stack(
        [
            *(lines.lengths, lines.chords / lines.lengths, calibre, mean_score),
            *(lines.quantile(score, share) for share in (0, 0.5, 1)),
            *(lines.mean(at(m, lines.points)) for m in (maps.vessel, maps.gradable, maps.crossing)),
            *both_ends(from_disc),
            *(np.abs(lines.mean(values)) for values in (kind, flow)),
            *(c for values in (layout.arms, fork, ahead, rim) for c in both_ends(values)),
        ]
    )
    return Evidence(segments, ends, arcs, calibre, lines.mean(kind), lines.mean(flow), fork, rim)


def _arc_features(maps: Maps, layout: Layout, own: dict[str, NDArray]) -> tuple[NDArray, list]:
    """Also, by node, how well its best link fits."""
    tail, head, links = layout.pairs.ravel(), layout.pairs[:, ::-1].ravel(), layout.links
    chord = layout.positions[head] - layout.positions[tail]
    near, far = layout.headings, end_headings(layout.segments, 18)

    def dot(a: NDArray, b: NDArray) -> NDArray:
        return (a * b).sum(axis=1)

    fits = {
        "straight": -dot(near[tail], near[head]),
        "straight from afar": -dot(far[tail], far[head]),
        "same kind": np.tanh(own["end kind"][tail] / 2) * np.tanh(own["end kind"][head] / 2),
        "same width": -np.abs(np.log((own["width"][tail] + 0.5) / (own["width"][head] + 0.5))),
        "flow": np.minimum(own["outflow"][tail], -own["outflow"][head]),
    }
    fits["all"] = (
        sum(fits.values()) - 0.03 * np.hypot(*chord.T) + own["score"][tail] + own["score"][head]
    )
    columns, best = [], []
    for fit in fits.values():  # each also against the best rival at either end
        leaving, arriving = np.full((2, len(near)), -3.0)
        np.maximum.at(leaving, tail, fit)
        np.maximum.at(arriving, head, fit)
        columns += [fit, fit - leaving[tail], fit - arriving[head]]
        best += [leaving, arriving]
    sign = np.sign(own["end kind"][tail] + own["end kind"][head])
    for name, values in own.items():
        columns += [values[end] * (sign if "kind" in name else 1) for end in (tail, head)]
    columns += [dot(near[tail], unit(chord)), -dot(near[head], unit(chord))]
    score, artery, vein = (at(m, links.points) for m in (maps.centreline, maps.artery, maps.vein))
    lowest = [links.quantile(values, 0).repeat(2) for values in (artery, vein)]
    columns += [np.where(sign > 0, *lowest), np.where(sign > 0, *lowest[::-1])]
    by_link = [links.lengths, layout.passed, layout.overlap, links.mean(score)]
    by_link += [
        links.quantile(score, 0),
        links.mean(np.minimum(maps.disc_radii(links.points), _FAR)),
    ]
    by_link += [links.quantile(at(m, links.points), 1) for m in (maps.fork, maps.crossing)]
    return np.column_stack([*columns, *(values.repeat(2) for values in by_link)]), best
