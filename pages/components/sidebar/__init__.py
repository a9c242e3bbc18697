"""The controls for the data source and the model."""
