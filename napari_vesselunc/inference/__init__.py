"""Solvers and samplers for a `Model`. Nothing here knows about images."""
