"""Every choice about a model as one value, and a first model for a new table."""
