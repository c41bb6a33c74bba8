"""The `vesselunc` command. Heavy imports wait until the arguments are understood."""

import argparse
import os
import sys
from dataclasses import fields
from pathlib import Path

from napari_vesselunc.errors import InputError
from napari_vesselunc.settings import MODELS, SAMPLERS, Settings


def parser() -> argparse.ArgumentParser:
    shared = argparse.ArgumentParser(add_help=False)
    add = shared.add_argument
    add("--model", choices=MODELS, help="default: retina for a photograph")
    add("--sampler", choices=SAMPLERS, default="gibbs", help="default: gibbs")
    add("--samples", type=int, metavar="N", help="over all chains; default: until converged")
    add("--gap", type=float, metavar="G", help="default: 1e-4 for the MAP, 5e-3 for perturbation")
    add("--seed", type=int, default=0, metavar="S")
    add("--workers", type=int, metavar="N", help="default: all cores; results never depend on it")
    add("--micrometres", type=float, metavar="SIZE", help="of a pixel, at the retina")
    add("--costs", type=Path, metavar="MODEL", help="a model from `vesselunc learn`")
    add(
        "--vessels", type=Path, metavar="MAP", help="another tool's vessel map, or a folder of them"
    )

    add("--grader", metavar="NAME", help="default: your login's readings to edit, the final to run")

    top = argparse.ArgumentParser(
        "vesselunc", description="Retinal vessel trees with uncertainty. With no command: view."
    )
    commands = top.add_subparsers(dest="command")
    view = commands.add_parser("view", parents=[shared], help="open napari with the plugin")
    view.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="default: the sample")
    run = commands.add_parser("run", parents=[shared], help="write results without a window")
    run.add_argument(
        "paths",
        nargs="+",
        type=Path,
        metavar="INPUT",
        help="photograph, folder, review or candidate graph",
    )
    follow = commands.add_parser("follow", parents=[shared], help="measure change in an eye")
    add = follow.add_argument
    add("paths", nargs="*", type=Path, metavar="VISIT", help="photograph or review, earliest first")
    add(
        "--sittings", metavar="A,A,B", help="a name for each visit; those that share one are pooled"
    )
    add("--visits", type=Path, metavar="TABLE", help="many eyes; columns: image, eye, date")
    add("--dates", choices=("day-first", "month-first"), help="how TABLE means 01/02/2024")
    for add in run.add_argument, follow.add_argument:
        add("-o", "--output", type=Path, required=True, metavar="DIR")
        add("--pixel-sizes", type=Path, metavar="CSV", help="columns: image, micrometres")
        add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    learn = commands.add_parser("learn", help="refit the costs from saved reviews")
    learn.add_argument("paths", nargs="+", type=Path, metavar="REVIEWS", help="files or folders")
    learn.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL")
    learn.add_argument("--costs", type=Path, metavar="MODEL", help="start from this model")
    return top


def main(arguments: list[str] | None = None) -> int:
    words = sys.argv[1:] if arguments is None else arguments
    if not words or words[0] not in (*_COMMANDS, "-h", "--help"):
        words = ["view", *words]
    args = parser().parse_args(words)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the cores go to images and chains
    try:
        settings = Settings(
            **{f.name: getattr(args, f.name) for f in fields(Settings) if f.name in args}
        )
        return _COMMANDS[args.command](args, settings)
    except InputError as error:
        print(f"vesselunc: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("vesselunc: interrupted", file=sys.stderr)
        return 130


def _view(args: argparse.Namespace, settings: Settings) -> int:
    if sys.platform != "linux" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):
        from napari_vesselunc.gui.launch import launch

        launch(args.paths, settings)
        return 0
    from napari_vesselunc.opening import SAMPLE

    print("There is no display, so the results and an overlay picture go to results/.")
    return _run(
        parser().parse_args(["run", "-o", "results", "--", *map(str, args.paths or [SAMPLE])]),
        settings,
    )


def _run(args: argparse.Namespace, settings: Settings) -> int:
    from napari_vesselunc.cohort import run_cohort

    return run_cohort(args.paths, args.output, settings, args.pixel_sizes, args.scheduler)


def _follow(args: argparse.Namespace, settings: Settings) -> int:
    from napari_vesselunc.cohort.visits import follow_cohort, follow_paths

    options = args.output, settings, args.pixel_sizes, args.scheduler
    if args.visits and (args.paths or args.sittings):
        raise InputError("with --visits, the table names the photographs and their dates")
    if args.visits:
        return follow_cohort(args.visits, args.dates, *options)
    return follow_paths(args.paths, args.sittings, *options)


def _learn(args: argparse.Namespace, settings: Settings) -> int:
    from napari_vesselunc.learn.reviews import learn_from_reviews

    def show(share: float) -> None:
        print(f"\rLearning: {share:.0%}", end="\n" * (share == 1), file=sys.stderr)

    report = learn_from_reviews(args.paths, args.output, settings, show)
    print(report)
    return 0 if report.accepted else 1


_COMMANDS = {"view": _view, "run": _run, "follow": _follow, "learn": _learn}
