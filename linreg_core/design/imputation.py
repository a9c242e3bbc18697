"""Median imputation of numeric predictors. A category's missing values are a level, which `terms/pooling` adds."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from linreg_core.arrays import Mask, Selector, Values
from linreg_core.design.model_frame import ModelFrame

_EMPTY_COLUMN_VALUE = 1.0  # in the domain of every transform


class Imputer:
    """Fills the numeric predictors of `model_frame` with the medians of its `training` rows.

    columns: the predictors that it fills.
    missing_counts: by column, the training rows without a value. A complete column has no entry.
    empty_columns: those with no training value. They are filled with a constant, which gets no estimate.
    indicator_columns: those with both missing and present training values, each of which gets an indicator.
    """

    def __init__(self, model_frame: ModelFrame, training: Selector, training_count: int) -> None:
        self._model_frame, self._training, self._medians = model_frame, training, dict[str, float]()
        self.columns = [name for name in model_frame.imputed_columns if name in model_frame.numbers]
        counts = ((name, int(np.count_nonzero(mask[training]))) for name, mask in model_frame.missing_masks.items())
        self.missing_counts = {name: count for name, count in counts if count}
        self.empty_columns = [name for name, count in self.missing_counts.items() if count == training_count]
        self.indicator_columns = [name for name, count in self.missing_counts.items() if count < training_count]

    def get_median(self, name: str) -> float:
        """It is computed on first use, since a complete column needs one only to predict."""
        if name not in self._medians:
            self._medians[name] = self._compute_median(name)
        return self._medians[name]

    def fill_columns(self, columns: Mapping[str, Values], missing_masks: Mapping[str, Mask]) -> dict[str, Values]:
        """Return `columns` with the median wherever `missing_masks` is true."""
        filled = {name: np.where(mask, self.get_median(name), columns[name]) for name, mask in missing_masks.items()}
        return {**columns, **filled}

    def fill_model_frame(self) -> ModelFrame:
        model_frame = self._model_frame
        return replace(model_frame, numbers=self.fill_columns(model_frame.numbers, model_frame.missing_masks))

    def _compute_median(self, name: str) -> float:
        """Of two middle values it is the mean, or the lower if the mean is not a value that the column can take."""
        model_frame = self._model_frame
        values = model_frame.numbers[name][self._training].astype(np.float64, copy=False)
        if not len(values := values[np.isfinite(values)]):
            return _EMPTY_COLUMN_VALUE
        middle = [(len(values) - 1) // 2, len(values) // 2]
        values.partition(middle)
        low, high = values[middle].tolist()
        median: float = low if low == high or name in model_frame.answers else low / 2 + high / 2
        is_inverted = any(item.column == name and item.transform_name == "reciprocal" for item in model_frame.variables)
        return float(low) if is_inverted and median == 0 else median
