"""The derivation of a least-squares line, with the user's numbers."""

import re

import streamlit as st

from linreg_core.api import LineSums, compute_line_sums, format_count, format_number, quote_text
from pages.components.state.derived import Analysis
from pages.components.widgets.markdown import escape_markdown


def show_working(analysis: Analysis) -> None:
    fit = analysis.fit
    with st.container():
        if (sums := analysis.compute_once(compute_line_sums)) is None:
            return
        expander = st.expander("Show the working", key="working", on_change="rerun")
        if not expander.open:
            return
        with expander:
            rows = format_count(sums.n, "training row" if fit.spec.holdout else "row")
            x, y = (escape_markdown(quote_text(name)) for name in (fit.design_info.term_labels[0], fit.spec.response))
            st.markdown(f"Here $x$ is {x} and $y$ is {y}, over {rows}.")
            show_derivation = _show_line_derivation if fit.spec.intercept else _show_origin_derivation
            show_derivation(sums)


def _show_line_derivation(sums: LineSums) -> None:
    x_mean, y_mean, ss_xy, ss_xx = map(_format_tex_number, (sums.x_mean, sums.y_mean, sums.ss_xy, sums.ss_xx))
    slope = _format_tex_number(sums.slope)
    _show_step("1. The means", rf"\bar x = {x_mean} \qquad \bar y = {y_mean}")
    _show_step(
        "2. The sums of products and squares about them",
        rf"SS_{{xy}} = \sum (x_i - \bar x)(y_i - \bar y) = {ss_xy} \qquad SS_{{xx}} = \sum (x_i - \bar x)^2 = {ss_xx}",
    )
    _show_step("3. The slope", rf"b = \frac{{SS_{{xy}}}}{{SS_{{xx}}}} = \frac{{{ss_xy}}}{{{ss_xx}}} = {slope}")
    _show_step(
        "4. The intercept",
        rf"a = \bar y - b\,\bar x = {y_mean} - ({slope})({x_mean}) = {_format_tex_number(sums.intercept)}",
    )
    _show_step(
        "Why no other line does better",
        r"\sum (y_i - a' - b' x_i)^2 = \sum (y_i - a - b x_i)^2"
        r" + SS_{xx}\,(b' - b)^2 + n\,(\bar y - a' - b' \bar x)^2",
    )
    st.markdown(
        "Any line $a' + b'x$ has the fitted line's sum of squares plus two squares, which cannot be negative. "
        "The first vanishes only at the slope $b$, and the second only if the line passes through the means."
    )


def _show_origin_derivation(sums: LineSums) -> None:
    ss_xy, ss_xx = _format_tex_number(sums.ss_xy), _format_tex_number(sums.ss_xx)
    _show_step(
        "1. With no intercept, the sums are taken about zero",
        rf"SS_{{xy}} = \sum x_i y_i = {ss_xy} \qquad SS_{{xx}} = \sum x_i^2 = {ss_xx}",
    )
    _show_step("2. The slope", rf"b = \frac{{{ss_xy}}}{{{ss_xx}}} = {_format_tex_number(sums.slope)}")
    _show_step(
        "Why no other slope does better",
        r"\sum (y_i - b' x_i)^2 = \sum (y_i - b x_i)^2 + SS_{xx}\,(b' - b)^2",
    )
    st.markdown("Any other slope $b'$ adds a square, which cannot be negative, to the fitted line's sum.")


def _show_step(title: str, formula: str) -> None:
    st.markdown(f"**{title}**\n\n$\\displaystyle {formula}$")


def _format_tex_number(value: float) -> str:
    return re.sub(r"e\+?(-?)0*(\d+)$", r" \\times 10^{\1\2}", format_number(value, 8).replace(",", "{,}"))
