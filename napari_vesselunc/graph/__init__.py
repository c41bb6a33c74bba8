"""Candidates, models, edits and reconstructions: plain immutable data."""
