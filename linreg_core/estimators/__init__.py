"""One module an estimator. docs/architecture.md says how to add one."""

from linreg_core.estimators.base import Estimator
from linreg_core.estimators.penalized import Lasso, Ridge

# Those that a saved analysis can name. Least squares is the default, and Huber serves only the sensitivity analysis.
ESTIMATOR_TYPES: tuple[type[Estimator], ...] = (Ridge, Lasso)
