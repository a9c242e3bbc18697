"""An analysis as a short Python script on the public API. Every name enters it through `repr`."""

from linreg_core.model_selection.comparison import with_current_model
from linreg_core.persistence.analysis import SavedAnalysis
from linreg_core.persistence.effect_scripting import format_effect_lines
from linreg_core.simulation.settings import SimulatorSettings
from linreg_core.spec.spec import OPTIONS, Spec, get_changed_fields
from linreg_core.spec_value import format_call, format_source
from linreg_core.terms.numeric import Numeric

_LINE_LENGTH = 100


def script(analysis: SavedAnalysis) -> str:
    models = with_current_model(analysis.models, analysis.spec)
    if len(analysis.files) > 1 or (analysis.version == 1 and not analysis.built_in):
        # `read_table` neither stacks files nor migrates version 1, so the script embeds the analysis and runs it.
        arguments = ", ".join(map(repr, _get_file_names(analysis)))
        fit_lines = [
            f"report = lr.SavedAnalysis.load({analysis.to_bytes()!r}).run({arguments})",
            "frame, fit = report.fit.frame, report.fit",
        ]
        comparison_lines = ["print(report.comparison.figures.to_string())"]
    else:
        fit_lines = [*_format_data_lines(analysis), _format_fit_call("fit", analysis.spec)]
        comparison_lines = [
            "models = {}",
            *(_format_fit_call(f"models[{name!r}]", spec) for name, spec in models.items()),
            "print(lr.compare(frame, models).figures.to_string())",
        ]
    lines = ["import linreg_core as lr", "", *fit_lines, ""]
    lines += ["print(fit.terms.to_string())", "print(fit.summary)", "print(lr.check(fit).summary)"]
    if effects := analysis.report_options.get("effects"):
        lines += ["", *(line for request in effects for line in format_effect_lines(request))]
    if len(models) > 1:
        lines += ["", *comparison_lines]
    return "\n".join(lines) + "\n"


def _get_file_names(analysis: SavedAnalysis) -> list[str]:
    return [name for name, _ in analysis.files] or ["data.csv"]


def _format_data_lines(analysis: SavedAnalysis) -> list[str]:
    """Return the lines that assign `frame`."""
    if "example" in analysis.built_in:
        conversion = f".astype({analysis.text_dtypes!r})" if analysis.text_dtypes else ""
        return [f"frame = lr.EXAMPLES[{analysis.built_in['example']!r}].frame(){conversion}"]
    if "synthetic" in analysis.built_in:
        truth = SimulatorSettings().apply_changes(analysis.built_in["synthetic"])[0].truth
        return [f"frame = {format_call('Synthetic', **get_changed_fields(truth))}.frame()"]
    call = format_call("read_table", _get_file_names(analysis)[0], **analysis.reading)
    comments = [] if analysis.files else ["# The analysis names no file. Save the frame that was fitted as data.csv."]
    if not analysis.schema.is_inherited:
        return [*comments, f"frame = {call}.frame"]
    return [
        *comments,
        f"schema = lr.ReadSchema.from_dict({analysis.schema.to_dict()!r})",
        f"frame = {call.removesuffix(')')}, schema=schema).frame",
    ]


def _format_fit_call(target: str, spec: Spec) -> str:
    options = get_changed_fields(spec)
    if spec.computed:
        options["computed"] = dict(spec.computed)
    response = Numeric(options.pop("y"), options.pop("transform", None))
    arguments = ["frame", format_source(response), format_source(options.pop("x"))]
    arguments += [f"{OPTIONS[name].key}={format_source(value)}" for name, value in options.items()]
    if len(line := f"{target} = lr.fit({', '.join(arguments)})") <= _LINE_LENGTH:
        return line
    return "\n".join([f"{target} = lr.fit(", *(f"    {argument}," for argument in arguments), ")"])
