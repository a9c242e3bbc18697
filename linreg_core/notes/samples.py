"""The sentences of the notes on samples with no usable reading, and on rows that have lost their line numbers."""

from linreg_core.formatting import quote_text
from linreg_core.notes.note import Template

SAMPLE_TEMPLATES = {
    "no_reading": Template(lambda **_: "The reading is missing, so there is no estimate."),
    "text_reading": Template(lambda text, **_: f"{quote_text(text)} is not a number, so there is no estimate."),
    "renumbered": Template(
        lambda **_: (
            "The frame's index no longer matches the lines of its file, so row numbers count the frame's rows from 1."
        )
    ),
}
