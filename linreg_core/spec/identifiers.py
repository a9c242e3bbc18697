"""Recognizes numeric columns that identify rows or units and measure nothing."""

import re

import numpy as np

from linreg_core.arrays import Values

_ENTITY = (
    "row|case|record|serial|sample|specimen|subject|subj|participant|respondent|patient|person|student|pupil|employee"
    "|emp|member|customer|cust|client|user|household|order|invoice|transaction|receipt|booking|parcel|listing|seq"
)
# The patterns match a name's lower-case words, joined by single spaces.
_ID_NAME = re.compile(
    r"(^| )(u|uu|gu)?id( |$)|(^| )identifier$"
    r"|^(#|no|nr|idx|index|key|obs|row|row ?names?|unnamed \d+)$"
    rf"|^({_ENTITY}|account|acct|ticket|policy|claim|item|product|part|roll|badge|card|phone|ref|reference|id)"
    r" ?(#|no|nr|num|number|nummer|key|id)$"
    r"|^(s|sl|sr) ?(#|no|nr|num|number)$"
)
_CODE_NAME = re.compile(
    r"(id|code| key)$|(^| )(zip|plz|fips|ssn|isbn|ean|upc|gtin|sku|mrn|seqn|npi|cik|permno|gvkey|phone|telephone)$"
)
_ORDINARY_WORD = re.compile(r"([ao]id|bid|acid|[ao]lid|[lq]uid|mid|[aie]pid|[bg]rid|vid|kid|of code)$")
_ENTITY_NAME = re.compile(_ENTITY)
_MEASURE_NAME = re.compile(
    r"(^| )(t|yr|yyyy|year|jahr|año|ano|année|quarter|month|week|day|date|time|timestamp|hour|minute|min|second|sec|ms"
    r"|period|trend|age|price|cost|amount|income|salary|sale|revenue|pop|population|count|total|size|dose|depth|height"
    r"|weight|length|distance|wavelength|nm|frequency|angle|temp|temperature)s?( |$)"
)
_WORD_BOUNDARY = re.compile(r"[^\w#]+|_|(?<=[a-z])(?=[A-Z#])")

_SAMPLE_SIZE = 1_000
_MAX_CATEGORY_CODES = 20
_MIN_ADJACENT_PAIRS = 30
_DATE_RANGES = ((1500, 2200), (1500_01, 2200_12), (1500_01_01, 2200_12_31))  # yyyy, yyyymm and yyyymmdd


def is_identifier(name: str, values: Values) -> bool:
    """Return whether the column `name` is an ID, by its name and its `values`, of which at least one is finite."""
    if values.dtype.kind == "b" or not _is_whole(values[:_SAMPLE_SIZE]):
        return False
    words = " ".join(filter(None, _WORD_BOUNDARY.split(name))).lower()
    if _ID_NAME.search(words):
        return _is_whole(values)
    if _CODE_NAME.search(words) and not _ORDINARY_WORD.search(words):
        distinct_count = len(np.unique(present := values[np.isfinite(values)]))
        return _is_whole(values) and (distinct_count > _MAX_CATEGORY_CODES or distinct_count == len(present) > 2)
    if _MEASURE_NAME.search(words) or (ordered := _sort_if_unique(values)) is None or not _is_whole(ordered):
        return False
    if _ENTITY_NAME.fullmatch(words) or _is_row_counter(values):
        return True
    if "rank" in words or any(low <= ordered[0] and ordered[-1] <= high for low, high in _DATE_RANGES):
        return False
    # Measurements tie about half as often as they differ by 1, so many such neighbours and no tie mean a numbering.
    return int(np.count_nonzero(np.diff(ordered) == 1)) >= _MIN_ADJACENT_PAIRS


def _is_whole(values: Values) -> bool:
    return values.dtype.kind != "f" or not np.any(values > np.floor(values))


def _is_row_counter(values: Values) -> bool:
    return values[0] in (0, 1) and bool(np.all(np.diff(values) == 1))


def _sort_if_unique(values: Values) -> Values | None:
    """Return the finite `values` in ascending order, or None if any repeats or there are fewer than 3."""
    for part in (values[:_SAMPLE_SIZE], values):  # the first rows spare most columns a full sort
        ordered = np.sort(part[np.isfinite(part)])
        if np.any(ordered[1:] == ordered[:-1]):
            return None
    return ordered if len(ordered) > 2 else None
