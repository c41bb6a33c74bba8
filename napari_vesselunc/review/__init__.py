"""The edit log, questions and alternatives: what the window and the CLI drive."""
