"""Our layers in the viewer: what they show, and what the mouse does on them."""

SOURCE, DOCUMENT = "vesselunc_source", "vesselunc_review"
"""Keys of a layer's metadata."""
