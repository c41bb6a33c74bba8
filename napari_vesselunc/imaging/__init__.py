"""From a photograph to score maps, and from those to candidates and their costs."""
