"""Gestures: each turns a snapshot and what was pointed at into one `Edit`."""
