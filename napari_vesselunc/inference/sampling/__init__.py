"""Marginals, by Gibbs sampling, perturbation or enumeration."""
