"""From a frame and a `Spec` to a design matrix: the columns, the rows, and what the terms learn."""
