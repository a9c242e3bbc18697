"""Rewrites text whose cells are set apart by spaces, with one separator between the cells."""

import re
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from linreg_core.arrays import Mask, Values
from linreg_core.data.reader import limits
from linreg_core.data.reader.formats.grid import Grid
from linreg_core.data.reader.formats.records import HEAD_BYTES, get_first_lines
from linreg_core.data.reader.tokens import UNIT_SEPARATOR, is_numeric_cell, is_remark

type Span = tuple[int, int]

_TOKEN = r'"[^"]*"|[^ \t\r]+'
_SAMPLE_LINES, _SAMPLE_CHARACTERS, _MAX_HEADER_LINES = 1_000, 200_000, 3


@dataclass(frozen=True)
class _LineShape:
    """The number of tokens in a typical line of data, and how many of them are numbers."""

    token_count: int
    number_count: float

    def is_data(self, line: str) -> bool:
        token_count, number_count = len(re.findall(_TOKEN, line)), _count_numbers(line)
        has_columns = (
            "  " in line or token_count in (self.token_count, number_count) or number_count >= self.number_count
        )
        return has_columns and 2 * number_count >= self.number_count and not is_remark([line.strip()])


def split_aligned_text(text: bytes, min_head: int) -> Grid:
    """Make each token a cell. Where lines differ in their tokens but line up, the character positions decide."""
    line_end = "\n" if b"\n" in get_first_lines(text, HEAD_BYTES) else "\r"
    limits.check_shape(line_count := text.count(line_end.encode()) + 1, 1)
    lines = pl.Series([text.decode(errors="replace")]).str.split(line_end).explode().str.strip_chars_end()
    sample_size = min(_SAMPLE_LINES, max(12, _SAMPLE_CHARACTERS * line_count // len(text)))
    head = [line.expandtabs() for line in lines.head(min_head + sample_size)]
    if (shape := _infer_line_shape(head)) is None:
        return Grid(text, " ", min_head)
    limits.check_shape(line_count, shape.token_count)
    first = _find_first_data_line(head, shape)

    token_counts, cells = _split_by_tokens(lines, has_quotes=b'"' in text)
    uneven = first + np.flatnonzero((token_counts[first:] != shape.token_count) & (token_counts[first:] > 0))
    sample = {index: lines[index].expandtabs() for index in {*range(first, len(head)), *uneven[:sample_size].tolist()}}
    data_indices = [index for index in sorted(sample) if shape.is_data(sample[index])]
    spans, width = _find_spans([sample[index] for index in data_indices]), shape.token_count
    is_aligned = np.zeros(len(lines), dtype=bool)
    if spans and (token_counts[data_indices] != width).any():
        aligned_cells, is_aligned = _split_by_spans(lines, spans)
        cells, width = aligned_cells.zip_with(pl.Series(is_aligned), cells), len(spans)

    prose = [index for index in uneven[-sample_size:].tolist() if not shape.is_data(lines[index])]
    distances = np.cumsum([bool(re.search(r"\w", line)) for line in reversed(head[:first])])[::-1]
    rewritten = [_split_top_line(line, spans, width, distance) for line, distance in zip(head, distances, strict=False)]
    rewritten += [_quote_line(lines[index]) for index in prose]
    cells = cells.scatter([*range(first), *prose], pl.Series(rewritten, dtype=pl.String)) if rewritten else cells
    short = np.setdiff1d(uneven[(token_counts[uneven] < width) & ~is_aligned[uneven]], prose)
    return Grid(cells.str.join("\n").item().encode(), UNIT_SEPARATOR, min_head, text, tuple(short + 1))


def _count_numbers(line: str) -> int:
    return sum(map(is_numeric_cell, line.split(maxsplit=limits.MAX_COLUMNS + 1)))


def _infer_line_shape(head: list[str]) -> _LineShape | None:
    number_counts = np.array([0 if is_remark([line.strip()]) else _count_numbers(line) for line in head])
    if not number_counts.any():
        return None
    median = float(np.median(np.repeat(number_counts, number_counts)))
    token_counts = [
        len(re.findall(_TOKEN, line)) for line, count in zip(head, number_counts, strict=True) if count >= median
    ]
    return _LineShape(int(np.bincount(token_counts).argmax()), median)


def _find_first_data_line(head: list[str], shape: _LineShape) -> int:
    """Return the start of the first long run of lines like data. Numbers among the titles make only short runs."""
    indices = [index for index, line in enumerate(head) if line.strip() and not line.lstrip().startswith("#")]
    runs = [list(run) for is_data, run in groupby(indices, lambda index: shape.is_data(head[index])) if is_data] or [
        [0]
    ]
    longest = max(map(len, runs))
    run = next(run for run in runs if len(run) >= max(longest / 3, min(longest, 5)))
    # A title with a year in it can stand directly above data that has no header.
    return next(
        (index for index in run if "  " in head[index] or _count_numbers(head[index]) >= shape.number_count), run[0]
    )


def _find_spans(lines: list[str]) -> list[Span]:
    """Return the runs of positions that some line fills. There are none if one of them would hold two numbers."""
    is_used = np.zeros(max(map(len, lines), default=0), dtype=bool)
    for line in lines:
        is_used[: len(line)] |= np.frombuffer(line.encode("utf-32-le"), np.uint32) != ord(" ")
    edges = np.flatnonzero(np.diff(is_used, prepend=False, append=False)).tolist()
    spans = list(zip(edges[::2], edges[1::2], strict=True))
    is_crowded = any(_count_numbers(line[start:end]) > 1 for line in lines[:100] for start, end in spans)
    return spans if len(spans) > 1 and not is_crowded else []


def _split_by_tokens(lines: pl.Series, has_quotes: bool) -> tuple[Values, pl.Series]:
    """Return each line's number of tokens, and the line with the separator between them."""
    if has_quotes:
        tokens = lines.str.extract_all(_TOKEN)
        return tokens.list.len().to_numpy(), tokens.list.join(UNIT_SEPARATOR)
    trimmed = lines.str.strip_chars(" \t").to_arrow()  # three times as fast as the pattern
    words = pc.ascii_split_whitespace(trimmed)
    joined = pl.Series(pc.binary_join(words, pa.scalar(UNIT_SEPARATOR, trimmed.type)))
    return pc.list_value_length(words).to_numpy() * (joined != "").to_numpy(), joined


def _split_by_spans(lines: pl.Series, spans: list[Span]) -> tuple[pl.Series, Mask]:
    """Return each line cut between the spans, and whether it has a space at every cut."""
    line, cuts = pl.first(), [start - 1 for start, _ in spans[1:]]
    parts = [line.str.slice(start, end - start) for start, end in pairwise([0, *cuts])] + [line.str.slice(cuts[-1])]
    result = lines.to_frame().select(
        text=pl.concat_str([part.str.strip_chars() for part in parts], separator=UNIT_SEPARATOR),
        is_aligned=pl.all_horizontal(
            ~line.str.contains("\t"), *(line.str.slice(cut, 1).is_in([" ", ""]) for cut in cuts)
        ),
    )
    return result["text"], result["is_aligned"].to_numpy()


def _split_top_line(line: str, spans: list[Span], width: int, distance: int) -> str:
    """Split a line that is `distance` filled lines above the data as a header if it can be one, or else quote it."""
    if 0 < distance <= 2 and (prefix := re.match(r"\s*(?:[#%]+|\w+:(?= ))" if distance == 1 else r"#(?=\w)", line)):
        unprefixed = " " * prefix.end() + line[prefix.end() :]
        line = unprefixed if len(unprefixed.split()) == width else line
    tokens, phrases = re.findall(_TOKEN, line), re.split(r" {2,}", line.strip())
    if is_remark([line.strip()]):
        return _quote_line(line)
    for cells in (phrases, tokens):
        if len(cells) == width:
            return UNIT_SEPARATOR.join(cells)
    if not 0 < distance <= _MAX_HEADER_LINES:
        return _quote_line(line)
    if spans and (len(phrases) > 1 or (line.startswith("  ") and distance == 1)):
        words_by_span = [list[str]() for _ in spans]
        starts, stops = np.array(spans).T
        for match in re.finditer(r"\S+(?: \S+)*" if len(phrases) >= width - 1 else _TOKEN, line):
            overlaps = np.minimum(match.end(), stops) - np.maximum(match.start(), starts)
            words_by_span[np.argmax(overlaps)].append(match[0])
        return UNIT_SEPARATOR.join(" ".join(words) for words in words_by_span)
    return UNIT_SEPARATOR.join(tokens) if distance == 1 and len(tokens) == width - 1 else _quote_line(line)


def _quote_line(line: str) -> str:
    return '"' + line.strip().replace('"', '""') + '"' if line.strip() else ""
