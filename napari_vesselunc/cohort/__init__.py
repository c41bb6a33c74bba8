"""Results for many inputs, without a window. docs/cohorts.md describes it."""

from napari_vesselunc.cohort.run import run_cohort

__all__ = ["run_cohort"]
