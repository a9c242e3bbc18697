"""Times a fit and all its checks at 1,000,000 × 20, against the same statistics from statsmodels.

python benchmarks/checks.py
"""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import statsmodels.api as sm
from common import make_frame, measure_median_seconds
from statsmodels.stats import diagnostic, outliers_influence, stattools

import linreg_core as lr

TARGET_SPEEDUP = 10.0
COMPARED_STATISTICS = (
    "reset_f",
    "breusch_pagan",
    "durbin_watson",
    "breusch_godfrey",
    "jarque_bera",
    "max_cooks_distance",
    "vif[x0]",
)


def check_with_linreg(frame: pd.DataFrame) -> list[float]:
    card = lr.check(lr.fit(frame, "y", frame.columns[:-1]))
    statistics = {name: value for check in card for name, value in check.statistics.items()}
    return [statistics[name] for name in COMPARED_STATISTICS]


def check_with_statsmodels(frame: pd.DataFrame, use_statsmodels_vif: bool = False) -> list[float]:
    """Return `COMPARED_STATISTICS`. statsmodels fits a regression per VIF; inverting the correlations is faster."""
    x = sm.add_constant(frame.iloc[:, :-1]).to_numpy()
    result = sm.OLS(frame["y"].to_numpy(), x).fit()
    if use_statsmodels_vif:
        vif = [outliers_influence.variance_inflation_factor(x, index) for index in range(1, x.shape[1])]
    else:
        vif = list(np.diagonal(np.linalg.inv(np.corrcoef(x[:, 1:].T))))
    return [
        diagnostic.linear_reset(result, use_f=True).fvalue,
        diagnostic.het_breuschpagan(result.resid, x)[0],
        stattools.durbin_watson(result.resid),
        diagnostic.acorr_breusch_godfrey(result, nlags=1, result_object=False)[0],
        stattools.jarque_bera(result.resid)[0],
        result.get_influence().cooks_distance[0].max(),
        vif[0],
    ]


def main() -> None:
    warnings.simplefilter("ignore", FutureWarning)
    frame = make_frame(1_000_000, 20, correlation=0.3)
    np.testing.assert_allclose(check_with_linreg(frame), check_with_statsmodels(frame), rtol=1e-6)
    verdict_seconds = measure_median_seconds(lambda: lr.check(lr.fit(frame, "y", frame.columns[:-1])))
    linreg_seconds = measure_median_seconds(partial(check_with_linreg, frame))
    print(
        f"Linreg: {verdict_seconds:.2f} s for the fit and the verdicts, "
        f"and {linreg_seconds:.2f} s with every statistic."
    )
    for label, use_statsmodels_vif in (("VIFs from NumPy", False), ("its own VIFs", True)):
        peer_seconds = measure_median_seconds(partial(check_with_statsmodels, frame, use_statsmodels_vif), rounds=1)
        speedup = peer_seconds / linreg_seconds
        outcome = "met" if speedup >= TARGET_SPEEDUP else "MISSED"
        print(
            f"statsmodels, with {label}: {peer_seconds:.1f} s, {speedup:.1f}x. "
            f"The target of {TARGET_SPEEDUP:g}x is {outcome}."
        )


if __name__ == "__main__":
    main()
