"""Writes Markdown with GitHub's table syntax."""

import re
from collections.abc import Iterator, Sequence

from linreg_core.report.blocks import Block, Document, Equation, Italic, Paragraph, TableBlock

# A character that is markup anywhere; an underscore outside a word; and what would start an autolink or an emoji.
_MARKUP = re.compile(r"(?i)[\\`*\[\]<>|$&~#@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.")
_LIST_MARKER = re.compile(r"^(\d*)([-+=.)])")


def render_markdown(document: Document) -> bytes:
    parts = [f"# {_render_text(document.title)}"]
    for section in document.sections:
        if section_parts := [part for block in section.blocks for part in _render_block(block)]:
            parts += [f"## {_render_text(section.heading)}", *section_parts]
    return ("\n\n".join(parts) + "\n").encode()


def _render_block(block: Block) -> Iterator[str]:
    if isinstance(block, Paragraph):
        yield _LIST_MARKER.sub(r"\1\\\2", "".join(map(_render_text, block.runs)).strip())
    elif isinstance(block, Equation):
        fence = "`" * max([3, *(len(backticks) + 1 for backticks in re.findall("`+", block.text))])
        yield f"{fence}text\n{block.text}\n{fence}"
    elif isinstance(block, TableBlock):
        yield f"**Table {block.number}.** {_render_text(block.title)}"
        alignments = "|---|" + ("---|" if block.is_prose else "--:|") * (len(block.header) - 1)
        yield "\n".join([_render_row(block.header), alignments, *map(_render_row, block.rows)])
        if block.note:
            yield f"*Note.* {_render_text(block.note)}"


def _render_row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(map(_render_text, cells))} |"


def _render_text(text: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", text)
    return f"*{escaped}*" if isinstance(text, Italic) else escaped
