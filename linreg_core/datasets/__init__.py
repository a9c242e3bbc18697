"""Example data sets and synthetic data."""
