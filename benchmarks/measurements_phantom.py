"""An eye made of sine waves and straight lines, and its measurements from the formulae.

Places are complex numbers, row + i column, from the centre of a field 768 wide. Nothing here
uses the code that it checks.
"""

from dataclasses import dataclass
from functools import cache
from itertools import combinations, pairwise

import numpy as np
from scipy.spatial import KDTree

from napari_vesselunc.graph.candidates import SEGMENT_END, SEGMENT_OR_LINK, Anatomy, Candidates
from napari_vesselunc.graph.polylines import Polylines

FIELD, DISC, DISC_RADIUS = 384.0, 12 - 25j, 50.0
RINGS = {"whole": (0.0, np.inf), "B": (100.0, 150.0), "C": (100.0, 250.0)}
LARGEST_BOX = {"whole": 128, "B": 32, "C": 64}
_POINTS = 4001


@dataclass(frozen=True, eq=False)
class Vessel:
    points: np.ndarray
    curvature: np.ndarray
    width: float
    kind: int = 0
    parent: int | None = None
    opening: float | None = None  # degrees between its daughters

    @property
    def along(self) -> np.ndarray:
        return np.r_[0, np.cumsum(np.abs(np.diff(self.points)))]


def wave(start: complex, reach: complex, amplitude: float, waves: float) -> tuple:
    """Points and signed curvature of a sine wave about the line from `start` to `start + reach`."""
    x, k = np.linspace(0, abs(reach), _POINTS), 2 * np.pi * waves / abs(reach)
    y, slope = amplitude * np.sin(k * x), amplitude * k * np.cos(k * x)
    return start + (x + 1j * y) * reach / abs(reach), -k * k * y / (1 + slope**2) ** 1.5


@cache
def eye() -> list[Vessel]:
    """Six arteries that fork in zone B, each with a branch across one of six veins."""
    vessels: list[Vessel] = []
    for i in range(12):
        kind, way = i % 2, np.exp(1j * np.pi * i / 6)
        width, reach = 4.5 + 0.25 * i + 1.2 * kind, (98, 197)[kind]
        waves = (1, 1.5 + i % 4 // 2 / 2)[kind]
        trunk = wave(DISC + 42 * way, reach * way, 4 + 0.25 * i, waves)
        turns, lengths = [((-10, 70), (190, 140)), ((-25 - i, 25), (85, 70))][kind]
        parent = len(vessels)
        vessels.append(Vessel(*trunk, width, kind, opening=turns[1] - turns[0]))
        for turn, length, share in zip(turns, lengths, (0.85, 0.7), strict=True):
            line = wave(trunk[0][-1], length * way * np.exp(1j * np.radians(turn)), 0, 1)
            vessels.append(Vessel(*line, share * width, kind, parent))
    return vessels


def placed(points: np.ndarray | complex, degrees: float, scale: float) -> np.ndarray:
    """As (row, column) in a photograph `side(scale)` pixels wide."""
    turned = np.asarray(points) * np.exp(1j * np.radians(degrees)) * scale
    return np.stack([turned.real, turned.imag], axis=-1) + (side(scale) - 1) / 2


def side(scale: float) -> int:
    return round(800 * scale)


def exact_candidates(
    vessels: list[Vessel], degrees: float = 0, scale: float = 1, seed: int = 0
) -> tuple[Candidates, np.ndarray]:
    """The true centrelines, cut at random into segments and links that point either way."""
    rng, nodes, last, edges = np.random.default_rng(seed), [], [], []
    for vessel in vessels:
        if vessel.parent is None:
            nodes.append(vessel.points[0])
        tail = len(nodes) - 1 if vessel.parent is None else last[vessel.parent]
        cuts = np.sort(rng.choice(np.arange(1, 100), 4 + (vessel.parent is not None), False))
        for i, (a, b) in enumerate(pairwise(np.r_[0, cuts, 100] * (_POINTS // 100))):
            nodes.append(vessel.points[b])
            backward, is_link = int(rng.integers(2)), (len(cuts) - i) % 2
            way, state = slice(None, None, 1 - 2 * backward), 1 + 2 * backward + vessel.kind
            path = placed(vessel.points[a : b + 1 : 10], degrees, scale)
            edges.append(((tail, len(nodes) - 1)[way], path[way], state, is_link, vessel.width))
            tail = len(nodes) - 1
        last.append(tail)
    ends, paths, states, is_link, widths = zip(*edges, strict=True)
    by_edge, by_node = np.zeros(len(ends), SEGMENT_OR_LINK), np.zeros(len(nodes), SEGMENT_END)
    by_edge["is_link"], by_edge["width"] = is_link, np.multiply(widths, scale)
    by_node["rim"] = (FIELD - np.abs(nodes)) * scale
    disc = (*placed(DISC, degrees, scale), DISC_RADIUS * scale)
    return Candidates(
        (side(scale),) * 2,
        placed(np.array(nodes), degrees, scale),
        np.array(ends),
        Polylines.of(paths),
        np.full(len(ends), 0.9),
        Anatomy(
            by_edge,
            by_node,
            disc,
            None,
            scale,
            np.outer(by_edge["width"][Polylines.of(paths).owner], [1, 0.002]),
        ),
    ), np.array(states, np.int8)


def masks(degrees: float, scale: float) -> dict[str, np.ndarray]:
    """The pixels whose centres lie in the arteries, the veins, the disc and the field."""
    pixels = np.moveaxis(np.indices((side(scale),) * 2), 0, 2)
    found = {kind: np.zeros(pixels.shape[:2], bool) for kind in ("artery", "vein")}
    for vessel in eye():
        points, radius = placed(vessel.points[::4], degrees, scale), vessel.width * scale / 2
        box = tuple(slice(int(a.min() - radius), int(a.max() + radius + 2)) for a in points.T)
        distance = KDTree(points).query(pixels[box], distance_upper_bound=radius)[0]
        found[("artery", "vein")[vessel.kind]][box] |= np.isfinite(distance)
    for name, centre, radius in (("disc", DISC, DISC_RADIUS), ("field", 0j, FIELD)):
        distance = np.linalg.norm(pixels - placed(centre, degrees, scale), axis=2)
        found[name] = distance <= radius * scale
    return found


@cache
def truth() -> dict[tuple[str, str, str], float]:
    """By name, kind and zone, at scale 1."""
    found = {}
    for zone, (inner, outer) in RINGS.items():
        for kind, kinds in {"artery": [0], "vein": [1], "all": [0, 1]}.items():
            values = _measured([v for v in eye() if v.kind in kinds], zone)
            found |= {(name, kind, zone): value for name, value in values.items()}
        if zone != "whole":
            radii = np.linspace(inner, outer, 33)[1::2]
            crae, crve = (np.mean([_knudtson(kind, r) for r in radii]) for kind in (0, 1))
            found |= {("crae", "artery", zone): crae, ("crve", "vein", zone): crve}
            found["avr", "all", zone] = crae / crve
            found |= {("crae_vessels", "artery", zone): 6, ("crve_vessels", "vein", zone): 6}
    widths = [key for key in found if key[0] in ("crae", "crve", "calibre")]
    found |= {(f"{key[0]}_in_discs", *key[1:]): found[key] / (2 * DISC_RADIUS) for key in widths}
    return found


def _inside(points: np.ndarray, zone: str) -> np.ndarray:
    return (np.abs(points - DISC) >= RINGS[zone][0]) & (np.abs(points - DISC) < RINGS[zone][1])


def _measured(vessels: list[Vessel], zone: str) -> dict[str, float]:
    lengths = np.array([np.gradient(v.along) @ _inside(v.points, zone) for v in vessels])
    covered = lengths @ [v.width for v in vessels]
    area = np.pi * (min(RINGS[zone][1], FIELD) ** 2 - RINGS[zone][0] ** 2)
    arc, chord, turning, density = np.sum([_tortuosity(v, zone) for v in vessels], axis=0)
    angles = [v.opening for v in vessels if v.opening and _inside(v.points[-1], zone)]
    points = np.concatenate([v.points[_inside(v.points, zone)][::8] for v in vessels])
    return {
        "calibre": covered / lengths.sum(),
        "tortuosity_arc_chord": arc / chord,
        "tortuosity_curvature": turning / arc,
        "tortuosity_density": density / arc,
        "fractal_dimension": _dimension(points, LARGEST_BOX[zone]),
        "length": lengths.sum(),
        "length_density": lengths.sum() / area,
        "area_density": covered / area,
        "bifurcations": len(angles),
        "crossings": _inside(_crossings(), zone).sum(),  # each is of an artery and a vein
        "branching_angle": np.mean(angles) if angles else np.nan,
    }


def _tortuosity(vessel: Vessel, zone: str) -> tuple[float, ...]:
    """Arc, chord, total turning, and Grisan's density times the arc."""
    along = vessel.along
    kept = _inside(vessel.points, zone) & (along >= 10) & (along <= along[-1] - 10)
    along, points, curvature = along[kept], vessel.points[kept], vessel.curvature[kept]
    if not kept.any() or np.ptp(along) < 24:
        return 0, 0, 0, 0
    inflections = np.flatnonzero(curvature[1:-2] * curvature[2:-1] < 0) + 1
    turned = np.cumsum(np.abs(curvature) * np.gradient(along))
    clear = np.minimum(turned, turned[-1] - turned)[inflections] > 0.2  # the least turn
    cuts = np.r_[0, inflections[clear], len(along) - 1]
    excess = np.diff(along[cuts]) / np.abs(np.diff(points[cuts])) - 1
    return np.ptp(along), abs(points[-1] - points[0]), turned[-1], excess.sum() - excess.mean()


def _dimension(points: np.ndarray, largest: int) -> float:
    """From the mean count on a hundred random grids."""
    rng, sides = np.random.default_rng(0), 2 ** np.arange(3, np.log2(largest) + 1)
    counts = np.zeros(len(sides))
    for turn, *shift in rng.random((100, 3)):
        moved = points * np.exp(2j * np.pi * turn) + largest * complex(*shift)
        counts += [len(np.unique(moved.real // s * 1e4 + moved.imag // s)) for s in sides]
    return -np.polyfit(np.log(sides), np.log(counts), 1)[0]


@cache
def _crossings() -> np.ndarray:
    found = []
    for a, b in combinations(eye(), 2):
        gaps = np.abs(a.points[::16, None] - b.points[::16])
        if a.kind != b.kind and gaps.min() < 1:
            found.append(b.points[::16][gaps.min(axis=0).argmin()])
    return np.array(found)


def _knudtson(kind: int, radius: float) -> float:
    def passes(vessel: Vessel) -> bool:
        return abs(vessel.points[0] - DISC) < radius < abs(vessel.points[-1] - DISC)

    def joined(a: float, b: float) -> float:
        return (0.88, 0.95)[kind] * np.hypot(a, b)

    widest = sorted(v.width for v in eye() if v.kind == kind and passes(v))[-6:]
    least, middle, most = sorted(joined(widest[i], widest[5 - i]) for i in range(3))
    return joined(joined(least, most), middle)
