"""The sentences of the notes on ridge and lasso fits, by kind."""

from typing import Any

from linreg_core.formatting import quote_text
from linreg_core.notes.note import Template


def _render_penalty(
    method: str, penalty: float, fold_count: int | None, fold_method: str | None, column: str | None, **_: Any
) -> str:
    opening = f"The {method} penalty on the standardized columns is {penalty:.6g}"
    if fold_count is None:
        return f"{opening}, as given."
    folds = "drawn at random"
    if fold_method == "cluster":
        folds = f"that keep each {quote_text(column)} whole"
    elif fold_method == "time":
        folds = f"in the order of {'the rows' if column is None else quote_text(column)}"
    return f"{opening}, chosen by cross-validation on the training rows, in {fold_count} folds {folds}."


def _render_no_inference(**_: Any) -> str:
    return (
        "A penalty biases the estimates towards zero, so the usual standard errors, p-values and intervals "
        "do not apply and are left out."
    )


PENALIZED_TEMPLATES = {
    "penalty": Template(_render_penalty, is_routine=True),
    "no_inference": Template(_render_no_inference, is_routine=True),
}
