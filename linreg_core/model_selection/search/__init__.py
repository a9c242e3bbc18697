"""Chooses predictors: a search among candidates, and a ranking of what each adds to a model."""
