"""The most probable reconstruction, with a proven bound."""
