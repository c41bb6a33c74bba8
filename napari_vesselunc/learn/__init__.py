"""Expert labels, scores against them, and fitting costs to labels and corrections."""
