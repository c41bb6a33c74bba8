"""One encoder for each kind of result file."""
