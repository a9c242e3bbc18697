"""`Fit`, the results of every estimator. Code above this layer never sees a solver."""
