"""What surrounds the digits of a number: a sign, a currency, a unit, a flag, a magnitude or a label."""

import re
from enum import StrEnum
from typing import NamedTuple

from linreg_core.data.reader.tokens import CURRENCY, KNOWN_UNIT

PLACEHOLDER = "\x01"  # replaces a cell's digits, so that cells which differ only in their digits are parsed once


class Notation(StrEnum):
    """A way to write a number that is accepted only if the column's schema lists it."""

    BOUND = "bound"  # <0.05 or 3+, which no schema lists
    MAGNITUDE = "magnitude"  # $1.2M
    LABEL = "label"  # 0 - Never
    FRACTION = "fraction"  # 7 / 10
    TRAILING_MINUS = "trailing_minus"  # 5-
    DURATION = "duration"  # 1:02:03, in seconds
    SHORT_DURATION = "short_duration"  # 1:02, in the unit of its second field
    HOURS_MINUTES = "hours_minutes"  # a short duration beside full ones, where its first field is hours
    NO_UNIT = "no_unit"  # a number without the column's unit


class Affix(NamedTuple):
    """The parsed surroundings of a number.

    Attributes:
        notation: None for a number that needs no entry in the schema.
        scale: The factor of a magnitude.
        label: The words of a label, or of a magnitude.
        letter: A single letter that is attached to the digits, whatever else it may be.
        is_attached: Whether no space separates the digits from the unit.
    """

    is_negative: bool = False
    is_bracketed: bool = False
    unit: str = ""
    flag: str = ""
    notation: Notation | None = None
    scale: float = 1.0
    label: str = ""
    letter: str = ""
    is_attached: bool = False

    @property
    def has_unknown_unit(self) -> bool:
        return bool(self.unit) and not KNOWN_UNIT.fullmatch(self.unit)


_OPEN_END = r"(?:or|and) (?:more|less|fewer|over|under|above|below|older|younger|up)"
_BOUND = re.compile(
    rf"(?i)(?:[<>≤≥~≈]=?|ca\.?|approx\.?|about) ?.*{PLACEHOLDER}.*"
    rf"|.{{0,4}}{PLACEHOLDER}(?:.? ?\+|(?: \w+)? {_OPEN_END})(?: [a-z]+)?"
)
_FRACTION = re.compile(rf"{PLACEHOLDER} ?(?:/|out of) ?(\d{{1,3}})(?:[.,]0+)?")
_LABEL = re.compile(
    rf"(-?){PLACEHOLDER}(?: ?[-=:.)] ?| \(| )([^\W\d].*[^)])\)?|(?:([^\W\d].+?)(?: \(| [-=] | )(-?){PLACEHOLDER}\)?)"
)
_LETTER = re.compile(rf"{PLACEHOLDER}[-_]?([A-Za-z])")
_FLAG = re.compile(r" ?(?:[*#†‡§]+|\([A-Za-z]{1,2}\)|\[\w{1,2}\])$")
_CURRENCY = re.compile(CURRENCY)
_UNIT = re.compile(
    r"(?:(?![²³¹¼-¾⁰-₉⅐-⅞])[^\W\d_]|[%‰°º'\"/])(?:[^\W\d]|[%°/.·^]|(?<=[m^])[23]|(?<=°) |(?<=sq) ){0,11}"
)
_CAPITALIZED_WORD = re.compile(r"[A-Z][a-z]{2,}")
_MAGNITUDES = {
    1e3: r"k|tsd|thousands?",
    1e5: r"lakhs?",
    1e6: r"m|mn|mln|mio|millions?",
    1e7: r"crores?",
    1e9: r"b|g|bn|mrd|billions?",
    1e12: r"t|tn|trillions?",
}


def parse_affix(template: str) -> Affix | None:
    """Parse a cell that has `PLACEHOLDER` for its digits. Return None if it is no way to write a number."""
    if _BOUND.fullmatch(template):
        return Affix(notation=Notation.BOUND, label=template.partition(PLACEHOLDER)[2].strip())
    if match := _FRACTION.fullmatch(template):
        return Affix(unit=f"/{match[1]}", notation=Notation.FRACTION)
    letter = match[1] if (match := _LETTER.fullmatch(template)) else ""
    if affix := _parse_quantity(template, letter):
        return affix
    if match := _LABEL.fullmatch(template):
        return Affix(bool(match[1] or match[4]), notation=Notation.LABEL, label=match[2] or match[3])
    return Affix(notation=Notation.LABEL, letter=letter) if letter else None


def is_currency(unit: str) -> bool:
    return bool(_CURRENCY.fullmatch(unit))


def normalize_unit(unit: str) -> str:
    """Return a key under which kg and Kg are equal, and so are day and days, but not mg and Mg."""
    key = "".join(character if character in "mM" else character.lower() for character in unit.rstrip("."))
    return key.removesuffix("s") if len(key) > 2 and "/" not in key else key


def _parse_quantity(template: str, letter: str) -> Affix | None:
    prefix, _, suffix = template.partition(PLACEHOLDER)
    flag = match[0].strip() if (match := _FLAG.search(suffix)) else ""
    suffix = suffix[: match.start()] if match else suffix
    if is_bracketed := "(" in prefix and ")" in suffix:
        prefix, suffix = prefix.replace("(", "", 1), suffix.replace(")", "", 1).rstrip()
    trailing_signs = re.findall(r"^-(?![^\W\d])|-$", suffix)
    signs = re.findall("[-+]", prefix) + trailing_signs
    currency, suffix = re.sub("[-+]", "", prefix).strip(), suffix.strip("-") if trailing_signs else suffix
    if len(signs) > 1 or (currency and not is_currency(currency)) or (currency.isalpha() and "-" in prefix[1:2]):
        return None
    is_negative, word, is_attached = is_bracketed or signs == ["-"], suffix.strip(), suffix[:1].isalpha()
    magnitude = re.sub(CURRENCY + "$", "", suffix).rstrip()
    money_unit = currency or suffix[len(magnitude) :].strip()
    if scale := _get_scale(magnitude, is_money=bool(money_unit)):
        return Affix(is_negative, is_bracketed, money_unit, flag, Notation.MAGNITUDE, scale, magnitude.strip(), letter)
    if word and not (_UNIT.fullmatch(word) or (_CURRENCY.match(word) and len(word) < 8)):
        return None
    if is_attached and _CAPITALIZED_WORD.fullmatch(word) and not KNOWN_UNIT.fullmatch(word):
        return None  # a category such as 1Story
    notation = Notation.TRAILING_MINUS if trailing_signs else None
    return Affix(is_negative, is_bracketed, currency + word, flag, notation, letter=letter, is_attached=is_attached)


def _get_scale(suffix: str, is_money: bool) -> float | None:
    """Return the factor of a magnitude. Without a currency, 5m is metres and 300 K is kelvin."""
    word = suffix.strip().removesuffix(".")
    if is_money and word.lower() == "mm":
        return 1e6
    if len(word) == 1 and not is_money and not re.fullmatch(r"[KMBGbT]| ?k", suffix):
        return None
    return next((scale for scale, pattern in _MAGNITUDES.items() if re.fullmatch(pattern, word.lower())), None)
