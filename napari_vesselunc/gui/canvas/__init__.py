"""Our layers in the viewer: what they show, and what the mouse does on them."""

SOURCE, DOCUMENT, VISIT = "vesselunc_source", "vesselunc_review", "vesselunc-visit"
"""Keys of a layer's metadata."""
