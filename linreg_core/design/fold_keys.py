"""Which kind of cross-validation folds a model's data calls for."""

import numpy as np

from linreg_core.design.model_data import ModelData
from linreg_core.inference.folds import FoldKeys
from linreg_core.linalg.absorption import is_nested


def find_fold_keys(data: ModelData) -> FoldKeys:
    """Split by cluster if the model has any, or in time order if it has a time, a date or Newey–West errors.

    Folds are random where those would leave a test row's absorbed effect without any training row.
    """
    keys, rows = _find_structure(data), data.rows.training
    if keys.values is not None and any(
        is_nested(factor.codes[rows], keys.values[rows]) for factor in data.model_frame.absorbed.values()
    ):
        return FoldKeys()
    return keys


def _find_structure(data: ModelData) -> FoldKeys:
    model_frame = data.model_frame
    spec, times = model_frame.spec, model_frame.times
    if model_frame.clusters:
        return FoldKeys("cluster", model_frame.clusters.codes, spec.first_cluster)
    if times is not None and np.isfinite(times[data.rows.training]).all():
        return FoldKeys("time", times, spec.time)
    if date := next((name for name in spec.predictors if name in model_frame.date_columns), None):
        return FoldKeys("time", data.columns[date], date)
    if spec.covariance_type.needs_row_order:
        return FoldKeys("time", np.arange(model_frame.row_count))
    return FoldKeys()
