"""Outcomes, folds, permutations, metrics and p-values: arrays in, arrays out."""
