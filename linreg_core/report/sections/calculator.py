"""Two worksheets whose formulas predict from typed inputs.

The formulas use the solver's centered columns, since raw powers of a year would cancel most of a spreadsheet's digits.
Each is stored with its value, for a program that does not recalculate on opening. Rows and columns count from 0.
"""

from typing import Any, override

import numpy as np
lazy from xlsxwriter.utility import xl_range, xl_range_abs, xl_rowcol_to_cell

from linreg_core.formatting import count_required_digits, format_percent, format_ranges, to_single_line
from linreg_core.report.content import ReportContent
from linreg_core.report.penalized import NO_INTERVALS
from linreg_core.report.sections.base import Section
from linreg_core.report.workbook import UNIX_EPOCH_SERIAL, WorkbookBuilder
from linreg_core.results.fit import Fit
from linreg_core.spec.spec import Inverse
from linreg_core.spec_value import get_column_name
from linreg_core.terms.base import format_constant
from linreg_core.terms.numeric import TRANSFORMS

MAX_TERMS_WITH_INTERVALS = 300

_MAX_FORMULA_LENGTH = 8_192  # Excel's limit
_FIRST_INPUT_ROW = 9
_HINT_COLUMN = 5
_WORKING_HEADER = ["Variable", "Value", "Centred term", "Value", "Coefficient", "Root of the variance"]
_VALUE_COLUMN, _NAME_COLUMN, _TERM_COLUMN, _COEFFICIENT_COLUMN, _ROOT_COLUMN = 1, 2, 3, 4, 5
_INPUT_STYLE = {"bg_color": "#FFF6D6", "border": 1, "align": "right"}


class CalculatorSection(Section):
    name = "calculator"
    heading = "Calculator"
    only_format = "xlsx"

    @override
    def add_sheets(self, workbook: WorkbookBuilder, content: ReportContent) -> None:
        fit = content.fit
        sheet = workbook.add_sheet("Calculator")
        variable_count = len(fit.design_info.encoders) + len(fit.design_info.indicator_columns)
        variable_cells = [_get_cell(row, _VALUE_COLUMN) for row in range(1, variable_count + 1)]
        column_formulas = fit.predictor.format_column_formulas(variable_cells)
        if max(map(len, column_formulas)) > _MAX_FORMULA_LENGTH:
            sheet.write_string(0, 0, "An interaction is too long for a spreadsheet formula. Predict in Linreg.")
            return
        calculator = _Calculator(workbook, sheet, fit)
        calculator.write_inputs()
        calculator.write_variables()
        calculator.write_results(calculator.write_mean(column_formulas), calculator.write_error())


class _Calculator:
    """The sheet Calculator has the inputs and the results, and the sheet Working has the steps between them."""

    def __init__(self, workbook: WorkbookBuilder, sheet: Any, fit: Fit) -> None:
        self._get_format, self._fit, self._equation = workbook.get_format, fit, fit.predictor.centered_equation
        self._front, self._working = sheet, workbook.add_sheet("Working")
        self._header_format = workbook.get_format(bold=True, bottom=1)
        self._inputs = {name: _round_typical_value(fit, name) for name in fit.spec.predictors}
        if fit.spec.weights is not None and (name := get_column_name(fit.spec.weights)) not in self._inputs:
            self._inputs[name] = float(np.median(fit.get_training_values(name)))
        self._input_cells = {
            name: f"Calculator!{_get_cell(row, 1)}" for row, name in enumerate(self._inputs, _FIRST_INPUT_ROW)
        }
        self._values = fit.predictor.transform_points(self._inputs)
        self._columns = fit.predictor.compute_centered_columns(self._values)[0]
        self._term_range = xl_range_abs(1, _TERM_COLUMN, len(self._columns), _TERM_COLUMN)
        self._mean_row = len(self._values) + 2

    def write_inputs(self) -> None:
        fit, front = self._fit, self._front
        front.set_column(0, 0, 36)
        front.set_column(1, 4, 18)
        header = ["Input", "Value", "Lowest in the data", "Highest", ""]
        front.write_row(_FIRST_INPUT_ROW - 1, 0, header, self._header_format)
        for row, (name, value) in enumerate(self._inputs.items(), _FIRST_INPUT_ROW):
            front.write_string(
                row, 0, to_single_line(name) + ("" if name in fit.spec.predictors else " (for its weight)")
            )
            if hint := _describe_input(fit, name):
                front.write_string(row, _HINT_COLUMN, hint, self._get_format(italic=True))
            if name in fit.design_info.categories:
                self._write_level_input(row, name, int(value))
                continue
            offset, number_format = (UNIX_EPOCH_SERIAL, "yyyy-mm-dd") if name in fit.date_columns else (0, "General")
            front.write_number(row, 1, value + offset, self._get_format(num_format=number_format, **_INPUT_STYLE))
            if name in fit.ranges:
                bounds = [bound + offset for bound in fit.ranges[name]]
                front.write_row(row, 2, bounds, self._get_format(num_format=number_format))
                is_outside = f"AND(ISNUMBER(B{row + 1}),OR(B{row + 1}<C{row + 1},B{row + 1}>D{row + 1}))"
                warning = f'IF({is_outside},"Outside the data","")'
                front.write_formula(row, 4, warning, self._get_format(font_color="#B00020"), "")

    def write_variables(self) -> None:
        """Write each variable's value. That of a category is its level's code plus 1."""
        self._working.set_column(0, _ROOT_COLUMN, 24)
        self._working.write_row(0, 0, _WORKING_HEADER, self._header_format)
        info = self._fit.design_info
        for row, (encoder, (value,)) in enumerate(zip(info.encoders, self._values, strict=False), 1):
            name = encoder.column
            cell = self._input_cells[name]
            if encoder.variable.is_categorical:
                code = f'SUMPRODUCT(EXACT({self._get_level_range(name)},{cell}&"")*{self._get_level_range(name, 1)})'
                formula, value = f"IF({code}=0,NA(),{code})", value + 1
            else:
                number = f"({cell}-{UNIX_EPOCH_SERIAL})" if name in self._fit.date_columns else cell
                fallback = "NA()"
                if info.imputer and name in info.indicator_indices:
                    imputed = encoder.transform(np.array([info.imputer.get_median(name)]))[0]
                    fallback = f"IF(ISBLANK({cell}),{format_constant(imputed)},NA())"
                formula = f"IF(ISNUMBER({cell}),{encoder.format_value_formula(number)},{fallback})"
            self._working.write_string(row, 0, to_single_line(encoder.variable))
            self._write_step(row, _VALUE_COLUMN, formula, value)
        indicators = zip(info.indicator_columns, info.indicator_names, strict=True)
        for row, (name, label) in enumerate(indicators, len(info.encoders) + 1):
            self._working.write_string(row, 0, to_single_line(label))
            self._write_step(row, _VALUE_COLUMN, f"IF(ISBLANK({self._input_cells[name]}),1,0)", 0)

    def write_mean(self, column_formulas: list[str]) -> str:
        """Write the centered columns and their coefficients. Return the cell of the mean on the model's scale."""
        equation, names = self._equation, self._fit.design_info.coefficient_names
        for index, (name, formula) in enumerate(zip(names, column_formulas, strict=True)):
            self._working.write_string(index + 1, _NAME_COLUMN, to_single_line(name))
            self._write_step(index + 1, _TERM_COLUMN, formula, self._columns[index])
            self._working.write_number(index + 1, _COEFFICIENT_COLUMN, equation.coefficients[index])
        coefficient_range = xl_range_abs(1, _COEFFICIENT_COLUMN, len(names), _COEFFICIENT_COLUMN)
        formula = f"SUMPRODUCT({self._term_range},{coefficient_range})+{format_constant(equation.offset)}"
        self._working.write_string(self._mean_row, 0, "Mean")
        mean = self._columns @ equation.coefficients + equation.offset
        return self._write_step(self._mean_row, _VALUE_COLUMN, formula, mean)

    def write_error(self) -> str | None:
        """Write the root of the covariance. Return the cell of the mean's standard error, if there is one."""
        size, root, undefined = len(self._columns), self._equation.covariance_root, self._equation.undefined_directions
        if size > MAX_TERMS_WITH_INTERVALS or self._fit.is_penalized or not self._fit.df_resid:
            return None
        for column, values in enumerate(np.hstack([root, undefined]).T, _ROOT_COLUMN):
            self._working.write_column(1, column, values)
            formula = f"SUMPRODUCT({self._term_range},{xl_range(1, column, size, column)})"
            self._write_step(size + 1, column, formula, self._columns @ values)

        def format_norm(first_column: int, count: int) -> str:
            return f"SQRT(SUMSQ({xl_range(size + 1, first_column, size + 1, first_column + count - 1)}))"

        formula = format_norm(_ROOT_COLUMN, root.shape[1]) if self._fit.rank else "0"
        if undefined.size:
            formula = f"IF({format_norm(_ROOT_COLUMN + root.shape[1], undefined.shape[1])}>1E-7,NA(),{formula})"
        self._working.write_string(self._mean_row + 1, 0, "Its standard error")
        error = self._fit.predictor.predict_points(self._inputs).std_error[0]
        return self._write_step(self._mean_row + 1, _VALUE_COLUMN, formula, error)

    def write_results(self, mean_cell: str, error_cell: str | None) -> None:
        spec, front = self._fit.spec, self._front
        formulas = {f"Predicted {'median ' if spec.transform else ''}{to_single_line(spec.y)}": mean_cell}
        if error_cell:
            critical_t, level = format_constant(self._fit.critical_t), format_percent(spec.level)
            errors = {"confidence": error_cell, "prediction": f"SQRT(SUMSQ({error_cell},{self._format_residual_sd()}))"}
            for kind, error in errors.items():
                formulas[f"{level} {kind} interval, low"] = f"{mean_cell}-{critical_t}*{error}"
                formulas[f"{level} {kind} interval, high"] = f"{mean_cell}+{critical_t}*{error}"
        elif self._fit.is_penalized:
            front.write_string(2, 0, NO_INTERVALS)
        else:
            front.write_string(2, 0, f"Intervals need residuals, and at most {MAX_TERMS_WITH_INTERVALS} terms.")
        effects = " Predictions are at the average fixed effect." if spec.absorb else ""
        exclusions = f" The fit is without {format_ranges('row', spec.exclude)}." if spec.exclude else ""
        front.write_string(0, 0, f"Type in the shaded cells below.{effects}{exclusions}", self._get_format(italic=True))
        inverse = TRANSFORMS[spec.transform].inverse_formula if spec.transform else "{}"
        results = self._fit.predictor.compute_intervals(self._inputs).values()
        for row, ((label, formula), (value,)) in enumerate(zip(formulas.items(), results, strict=False), 1):
            front.write_string(row, 0, label, self._get_format(bold=row == 1))
            front.write_formula(row, 1, inverse.format(formula), self._get_format(bold=row == 1), _to_cell_value(value))

    def _format_residual_sd(self) -> str:
        sigma, weights = format_constant(self._fit.sigma), self._fit.spec.weights
        if weights is None:
            return sigma
        cell = self._input_cells[get_column_name(weights)]
        return f"{sigma}*SQRT({cell}^{weights.power})" if isinstance(weights, Inverse) else f"{sigma}/SQRT({cell})"

    def _write_level_input(self, row: int, name: str, code: int) -> None:
        """Write a drop-down list, and its levels with their numbers on Working."""
        levels, column = self._fit.design_info.categories[name].levels, self._get_level_column(name)
        self._front.write_string(row, 1, levels[code], self._get_format(num_format="@", **_INPUT_STYLE))
        validation = {"validate": "list", "source": f"=Working!{self._get_level_range(name)}"}
        self._front.data_validation(row, 1, row, 1, validation)
        self._working.write_row(0, column, [to_single_line(name), "Code"], self._header_format)
        for number, level in enumerate(levels, 1):
            self._working.write_string(number, column, level)
            self._working.write_number(number, column + 1, number)

    def _write_step(self, row: int, column: int, formula: str, value: float) -> str:
        """Write a formula on Working, and return a reference to its cell."""
        self._working.write_formula(row, column, formula, None, _to_cell_value(value))
        return f"Working!{_get_cell(row, column)}"

    def _get_level_column(self, name: str) -> int:
        """Return the column of a category's levels, to the right of the covariance's root."""
        root_width = self._fit.rank + self._equation.undefined_directions.shape[1]
        first_column = _ROOT_COLUMN + 2 + (root_width if len(self._columns) <= MAX_TERMS_WITH_INTERVALS else 0)
        return first_column + 2 * list(self._fit.design_info.categories).index(name)

    def _get_level_range(self, name: str, offset: int = 0) -> str:
        column, level_count = self._get_level_column(name) + offset, len(self._fit.design_info.categories[name].levels)
        return f"{_get_cell(1, column)}:{_get_cell(level_count, column)}"


def _describe_input(fit: Fit, name: str) -> str:
    """Return what to type for a computed, imputed or pooled column, or else ""."""
    hints, category = [], fit.design_info.categories.get(name)
    if formula := dict(fit.spec.computed).get(name):
        hints.append(f"This sheet does not compute it. Enter the result of {' '.join(formula.splitlines())}.")
    if name in fit.design_info.indicator_indices:
        hints.append("Leave it empty if it is missing.")
    if category and category.pooling.pooled_code is not None:
        hints.append(f"For a level that is not listed, choose {category.levels[category.pooling.pooled_code]}.")
    return " ".join(hints)


def _round_typical_value(fit: Fit, name: str) -> float:
    value = fit.typical_values[name]
    if name not in fit.ranges or name in fit.date_columns:
        return round(value)
    low, high = fit.ranges[name]
    return min(max(float(f"{value:.{count_required_digits(value, high - low, 4)}g}"), low), high)


def _get_cell(row: int, column: int) -> str:
    return str(xl_rowcol_to_cell(row, column, row_abs=True, col_abs=True))


def _to_cell_value(value: float) -> float | str:
    return float(value) if np.isfinite(value) else "#N/A"
