"""Measure masks with VascX and PVBM. Runs in their environment, where this package is absent.

Arguments: a JSON file to write, then .npz files of masks. Each tool does only the work that has
a counterpart here.
"""

import json
import sys
import time
import warnings
from pathlib import Path

import cv2
import numpy as np
from PVBM.CentralRetinalAnalysis import CREVBMs
from PVBM.FractalAnalysis import MultifractalVBMs
from PVBM.GeometryAnalysis import GeometricalVBMs
from skimage.morphology import skeletonize
from vascx.fundus.features.bifurcation_angles import BifurcationAngles
from vascx.fundus.features.bifurcation_counts import BifurcationCount
from vascx.fundus.features.caliber import Caliber
from vascx.fundus.features.cre import CREMode
from vascx.fundus.features.cre_knudtson import CREKnudtson
from vascx.fundus.features.tortuosity import Tortuosity, TortuosityMeasure
from vascx.fundus.features.vascular_densities import VascularDensity
from vascx.fundus.layer import VesselTreeLayer
from vascx.fundus.retina import Retina
from vascx.shared.aggregators import LengthWeightedAggregator

KINDS = {"artery": ("arteries", "crae_B"), "vein": ("veins", "crve_B")}


def disc_radii(masks: dict) -> np.ndarray:
    row, column, radius = masks["disc"]
    rows, columns = np.indices(masks["field"].shape)
    return np.hypot(rows - row, columns - column) / radius


def vascx(masks: dict) -> dict:
    retina = Retina(
        disc_path_or_mask=(disc_radii(masks) <= 1).astype(np.uint8),
        layers={name: VesselTreeLayer(name, masks[kind]) for kind, (name, _) in KINDS.items()},
        roi_mask=masks["field"],
        resolution=masks["field"].shape,
    )
    by_length = LengthWeightedAggregator()
    features = {
        "calibre": Caliber(aggregator=by_length),
        "tortuosity_arc_chord": Tortuosity(aggregator=by_length),
        "tortuosity_curvature": Tortuosity(
            measure=TortuosityMeasure.Curvature, aggregator=by_length
        ),
        "area_density": VascularDensity(),
        "bifurcations": BifurcationCount(),
        "branching_angle": BifurcationAngles(),
    }
    found = {}
    for kind, (name, equivalent) in KINDS.items():
        layer = retina.layers[name]
        found[equivalent] = CREKnudtson(CREMode.Full).compute(layer)
        found |= {f"{key}_{kind}_whole": f.compute(layer) for key, f in features.items()}
    return found


def pvbm(masks: dict) -> dict:
    (row, column, radius), radii, found = masks["disc"].round().astype(int), disc_radii(masks), {}
    for kind, (_, equivalent) in KINDS.items():
        mask = masks[kind] * 1.0
        skeleton = skeletonize(masks[kind]) * 1.0
        off_disc, zone_b = radii > 1, (radii > 2) & (radii <= 3)
        area, arc_chord, _, length, angle, _, _, forks = GeometricalVBMs().compute_geomVBMs(
            mask * off_disc, skeleton * off_disc, column, row, radius
        )[0]
        knudtson = CREVBMs().compute_central_retinal_equivalents(
            mask * zone_b, skeleton * zone_b, column, row, radius, artery=kind == "artery"
        )[0][equivalent[:4] + "k"]
        # One grid, not its default 25: the quickest that it offers.
        dimension = MultifractalVBMs(optimize=False).compute_multifractals(mask)[0]
        values = {
            "tortuosity_arc_chord": arc_chord,
            "fractal_dimension": dimension,
            "length": length,
            "area_density": area / masks["field"].sum(),
            "bifurcations": forks,
            "branching_angle": angle,
        }
        found[equivalent] = knudtson if knudtson > 0 else None
        found |= {f"{key}_{kind}_whole": value for key, value in values.items()}
    return found


def main() -> None:
    warnings.simplefilter("ignore")
    sys.setrecursionlimit(100_000)  # PVBM recurses once for each pixel of a skeleton
    cv2.setNumThreads(1)
    results = {}
    for name, tool in {"VascX": vascx, "PVBM": pvbm}.items():
        results[name] = []
        for path in sys.argv[2:]:
            masks, start = dict(np.load(path)), time.process_time()
            try:
                found = tool(masks)
            except Exception as error:
                print(f"{name} failed on {Path(path).stem}: {error!r}", file=sys.stderr)
                found = {}
            found = {key: np.nan if v is None else float(v) for key, v in found.items()}
            results[name].append(found | {"seconds": time.process_time() - start})
    Path(sys.argv[1]).write_text(json.dumps(results))


if __name__ == "__main__":
    main()
