"""Experiments on synthetic data, whose true model is known."""
