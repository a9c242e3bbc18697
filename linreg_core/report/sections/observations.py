"""The worksheet with every input row, its use in the fit, and its fitted value, residual and influence."""

from typing import override

import numpy as np
import pandas as pd

from linreg_core.data.numbering import get_row_numbers
from linreg_core.report.content import ReportContent
from linreg_core.report.penalized import omit_inference_columns
from linreg_core.report.predictions import join_inputs
from linreg_core.report.sections.base import Section
from linreg_core.report.workbook import WorkbookBuilder
from linreg_core.results.fit import Fit

MAX_INPUT_CELLS = 2_000_000  # above which the response is the only input column


class ObservationsSection(Section):
    name = "observations"
    heading = "Observations"
    only_format = "xlsx"

    @override
    def add_sheets(self, workbook: WorkbookBuilder, content: ReportContent) -> None:
        workbook.add_frame(self.heading, _build_observations_frame(content.fit))


def _build_observations_frame(fit: Fit) -> pd.DataFrame:
    """Return the row's number in the file, the model's input columns, `fit.observations` and the row's use."""
    row_count = len(fit.frame)
    use_codes = np.zeros(row_count, dtype=np.intp)
    for code, rows in enumerate((fit.rows.training, fit.rows.test, fit.rows.excluded), 1):
        use_codes[rows] = code
    uses = pd.array(["left out", "fitted", "held out", "excluded"], dtype="str").take(use_codes)
    observations = omit_inference_columns(fit, fit.observations)
    results = observations.drop(columns="held_out", errors="ignore").assign(use=uses, row=get_row_numbers(fit.frame))
    input_names = fit.spec.columns if row_count * len(fit.spec.columns) <= MAX_INPUT_CELLS else [fit.spec.y]
    frame = join_inputs(fit.frame[input_names].reset_index(drop=True), results.reset_index(drop=True))
    return frame[["row", *frame.columns[:-1]]]
