"""Write the phantom, its true trees, and the small candidate graph into this folder."""

import json
from pathlib import Path

import cv2
import numpy as np

SIDE, DISC, FOVEA = 800, (400.0, 190.0, 52.0), (412.0, 450.0)
ABSORPTION = {"artery": (0.07, 0.30, 0.22), "vein": (0.24, 0.52, 0.34)}


def grow(vessels, rng, kind, parent, start, heading, bend, width, depth):
    """One gently curved vessel, which forks into a main and a side branch."""
    steps = int(rng.uniform(65, 95))
    wave = 0.16 * np.sin(np.linspace(0, 2 * np.pi, steps)) * rng.choice([-1, 1])
    angles = heading + bend * np.arange(steps) + wave
    path = start + np.cumsum(np.column_stack([np.sin(angles), np.cos(angles)]), axis=0)
    inside = (np.linalg.norm(path - SIDE / 2, axis=1) < 375) & (
        np.linalg.norm(path - FOVEA, axis=1) > 45
    )
    path = np.vstack([start, path[np.cumprod(inside) > 0]])
    vessels.append(
        {"kind": kind, "parent": parent, "width": round(width, 2), "path": path.round(2).tolist()}
    )
    if depth and inside.all():
        own, side = len(vessels) - 1, (-1) ** depth * np.sign(bend or 1)
        trunk = angles[-1] - 0.1 * side, 0.8 * bend, 0.88 * width, depth - 1
        branch = angles[-1] + side, 0, 0.55 * width, min(depth - 1, 1)
        for child in [trunk, branch] if width > 4 else [trunk]:
            grow(vessels, rng, kind, own, path[-1], *child)


def phantom():
    rng, vessels = np.random.default_rng(3), []
    for up in (-1, 1):
        for kind, heading, width, shift in ("artery", 1.0, 7.5, 10), ("vein", 1.55, 9.5, -10):
            start = np.add(DISC[:2], (12 * up, shift))
            grow(vessels, rng, kind, None, start, up * heading, -up * 0.0052 * heading, width, 5)
    rows, columns = np.indices((SIDE, SIDE))
    from_centre, from_disc, from_fovea = (
        np.hypot(rows - row, columns - col)[..., None]
        for row, col, *_ in ((SIDE / 2,) * 2, DISC, FOVEA)
    )
    image = np.array([205.0, 105, 55]) * (1 - 0.3 * (from_centre / 390) ** 2)
    image *= 1 - 0.3 * np.exp(-((from_fovea / 40) ** 2))
    image += (np.array([250, 200, 120]) - image) / (
        1 + np.exp(np.minimum((from_disc - DISC[2]) / 3, 50))
    )
    for kind, absorption in ABSORPTION.items():
        cover = np.zeros((4 * SIDE, 4 * SIDE), np.float32)
        for vessel in vessels[::-1]:
            if vessel["kind"] == kind:
                line = np.round(np.array(vessel["path"])[:, ::-1] * 4 + 1.5).astype(np.int32)
                cv2.polylines(
                    cover, [line], False, (0.35 + vessel["width"] / 14,), round(4 * vessel["width"])
                )
        cover = cv2.GaussianBlur(
            cv2.resize(cover, (SIDE, SIDE), interpolation=cv2.INTER_AREA), (0, 0), 1.2
        )
        image *= np.exp(-cover[..., None] * absorption)
    image += 2.5 * cv2.GaussianBlur(rng.normal(size=(SIDE, SIDE)), (0, 0), 1)[..., None]
    return (image * (from_centre < 390)).clip(0, 255).astype(np.uint8), vessels


def small_graph():
    """A fork that can be drawn in three ways, and a doubtful twig."""
    places = [(50, 10), (50, 40), (42, 52), (58, 52), (25, 80), (75, 80), (50, 88)]
    edges = [
        (0, 1, 0.98),
        (1, 2, 0.8),
        (1, 3, 0.7),
        (2, 3, 0.4),
        (2, 4, 0.95),
        (3, 5, 0.9),
        (5, 6, 0.45),
    ]
    return {
        "graph": {"shape": [100, 100]},
        "nodes": [{"id": k, "row": row, "col": col} for k, (row, col) in enumerate(places)],
        "edges": [
            {"source": a, "target": b, "path": [places[a], places[b]], "probability": p}
            for a, b, p in edges
        ],
    }


if __name__ == "__main__":
    folder, (pixels, trees) = Path(__file__).parent, phantom()
    cv2.imwrite(str(folder / "phantom.png"), pixels[..., ::-1])
    (folder / "phantom_trees.json").write_text(
        json.dumps({"disc": DISC, "fovea": FOVEA, "vessels": trees}) + "\n"
    )
    (folder / "small_graph.json").write_text(json.dumps(small_graph()) + "\n")
