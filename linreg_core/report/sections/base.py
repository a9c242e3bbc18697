"""The interface of a report section."""

from collections.abc import Iterable
from typing import Any, ClassVar

from linreg_core.report.blocks import Block
from linreg_core.report.content import ReportContent
from linreg_core.report.workbook import WorkbookBuilder

SUMMARY_SHEET = "Summary"
MODEL_SHEET = "Model"


class Section:
    """A subclass with a `name`, a `heading` and `build_blocks` appears in every document format and the workbook."""

    name: ClassVar[str]
    """The value in `Report(sections=...)`, `--sections` and a saved analysis."""
    heading: ClassVar[str]
    sheet_name: ClassVar[str | None] = None
    """The worksheet of the blocks, which sections can share. The default is `heading`."""
    only_format: ClassVar[str | None] = None
    """The one document format that shows the section, if the others cannot."""
    needs_rows: ClassVar[bool] = True
    """Whether the text and JSON of a streamed fit omit the section."""

    def build_blocks(self, content: ReportContent) -> Iterable[Block]:
        """Return the blocks for a document. A section with none is omitted."""
        return ()

    def build_sheet_blocks(self, content: ReportContent) -> Iterable[tuple[str, Block]]:
        """Return the blocks for the workbook, each with the name of its worksheet."""
        return [(self.sheet_name or self.heading, block) for block in self.build_blocks(content)]

    def add_sheets(self, workbook: WorkbookBuilder, content: ReportContent) -> None:
        """Add any worksheets that are not made of blocks. They follow all those that are."""

    def build_text(self, content: ReportContent) -> dict[str, str]:
        """Return the parts of the text output, by a key that is unique among all sections."""
        return {}

    def build_json(self, content: ReportContent) -> dict[str, Any]:
        """Return the top-level entries of the JSON output."""
        return {}
