"""One sentence on each statistical term that labels a column, a row or a figure."""

import re

_MEANINGS = {
    "Estimate": "The change in the response for one unit of the term, with the other terms held fixed.",
    "True value": "The value that generated the data.",
    r"Std\. error": "How far the estimate would typically move from one sample to another.",
    "t": "The estimate over its standard error: beyond about 2, chance is an unlikely cause.",
    "p-value.*": "How often a result this strong would arise if there were truly no effect.",
    r"[\d.]+% interval": "A range that holds the true value in that share of samples.",
    "df": "Degrees of freedom: how many coefficients the test is about.",
    "Sum of squares": "The variation in the response that this adds to what the others account for.",
    "F( of the change)?": "The variation accounted for against that left over, per degree of freedom.",
    "Unique share of R²": "The share of the response's variation that only this accounts for.",
    "Standardized": "The change in the response, in standard deviations, for one standard deviation of the term.",
    "MSE": "The mean squared miss.",
    "RMSE|Fold error|Hold-out error": "The root of the mean squared miss: the typical size of an error.",
    "MAE": "The mean size of a miss.",
    "R².*": "The share of the response's variation that the fit accounts for.",
    "Adjusted R².*": "R², less what the terms would gain by chance.",
    "Test R².*": "R² on the held-out rows, which the fit has not seen: below 0 is worse than a flat line.",
    "Residual SD": "The typical distance of a row from the fit, on the scale that is fitted.",
    "Model p-value": "How often unrelated predictors would fit this well by chance (the F test).",
    "(Training r|R)ows": "The rows behind the figures.",
    "AIC.*": "Fit against number of terms: on the same rows, lower is better.",
    "BIC.*": "Like AIC, with a heavier price on each term.",
    "Nested with": "The earlier model whose terms all lie within this one's, or the other way round.",
    "Change in R²": "How much more of the variation this model accounts for than the one it is nested with.",
    "SD over folds": "How much the error varies from one fold to another.",
    "Against the mean": "The error beside that of always predicting the mean.",
    "Leave-one-out error": "The typical error when each row is predicted from all the others.",
    "Replicates": "How many readings the sample's mean is of.",
}


def meaning(label: str) -> str:
    """Empty for any other label."""
    return next((text for pattern, text in _MEANINGS.items() if re.fullmatch(pattern, label)), "")
