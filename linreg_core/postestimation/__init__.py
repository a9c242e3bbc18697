"""What follows from a `Fit`: effects, calibration, new rows, and comparisons with a known truth."""
