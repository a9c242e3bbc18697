"""Least squares on arrays: the blockwise design matrix, its factorization and the solver. No names, no sentences."""
