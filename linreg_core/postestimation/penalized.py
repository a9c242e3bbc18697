"""Which predictors a ridge or lasso fit keeps, and how much each contributes."""

from linreg_core.results.fit import Fit


def list_kept_predictors(fit: Fit) -> list[str]:
    """Return the predictors that have a nonzero coefficient in any of their terms, in the model's order."""
    info, is_nonzero = fit.design_info, fit.terms["estimate"].fillna(0).to_numpy() != 0
    terms = zip(info.term_columns, info.term_coefficients, strict=True)
    kept_names = {name for columns, indices in terms if is_nonzero[indices].any() for name in columns}
    return [name for name in fit.spec.predictors if name in kept_names]


def find_largest_contributor(fit: Fit) -> str | None:
    """Return the kept predictor whose terms vary most over the training rows. `fit` must be penalized."""
    penalization, info = fit.penalization, fit.design_info
    assert penalization is not None

    def compute_contribution(predictor: str) -> float:
        indices = {int(index) for term in info.find_terms(predictor) for index in info.term_coefficients[term]}
        return penalization.compute_contribution([index - fit.spec.intercept for index in sorted(indices)])

    return max(list_kept_predictors(fit), key=compute_contribution, default=None)
