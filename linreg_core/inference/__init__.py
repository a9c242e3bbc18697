"""The covariance of the coefficients, and the tests and tables that follow from it."""
