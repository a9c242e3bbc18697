"""Fitting files that are larger than memory, block by block, with the same solver."""
