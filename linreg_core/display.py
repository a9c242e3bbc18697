"""Lets a result show itself in a notebook, though the code that renders it is in a higher layer."""

from collections.abc import Callable
from typing import Any, ClassVar


class NotebookDisplay:
    """The package's `__init__` sets `render_html`, so it is set before any instance exists."""

    render_html: ClassVar[Callable[[Any], str]]

    def _repr_html_(self) -> str:
        return NotebookDisplay.render_html(self)
