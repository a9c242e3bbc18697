"""The one way that a user's text enters a label, a message or a table, all of which read Markdown."""

import re

from linreg_core.api import to_single_line

# An underscore inside a word has no meaning, and its escape would be read out by a screen reader.
_PUNCTUATION = re.compile(r"[!-/:-@\[-^`{-~]|(?<![^\W_])_|_(?![^\W_])")
# Links, emoji, icons and arrows are found after escapes are undone, so these get an invisible break.
_STILL_ACTIVE = re.compile(r"(?i)(?<=:)(?=\S)|(?<=www)(?=\.)|(?<=\S)(?=@)|(?<=[-<>~])(?=[->=])")
_WORD_JOINER = "\u2060"


def escape_markdown(text: object) -> str:
    return _PUNCTUATION.sub(r"\\\g<0>", _STILL_ACTIVE.sub(_WORD_JOINER, to_single_line(text)))
