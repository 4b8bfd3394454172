"""Tokens as text: from a vocabulary's spellings to what they stand for, and from a name back to its token."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import chain
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ._util.checks import first_few, whole_numbers

Tokens = str | int | Iterable[str | int]  # texts or ids

# Byte-level vocabularies spell a printable byte as itself, and the others as U+0100, U+0101, … in order.
_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
BYTES = {chr(byte): byte for byte in _PRINTABLE} | {
    chr(256 + at): byte for at, byte in enumerate(sorted(set(range(256)) - set(_PRINTABLE)))
}
WORD_END = "</w>"  # CLIP and its kin mark the end of a word, and not the start
STRAY = 0x10FF00  # a byte that is no whole character is held as this private-use code point plus its value
# A spreadsheet would run these as formulas, or turn them into numbers, dates and truth values.
NOT_TEXT = re.compile(r"""\s*(['=+\-@\t\r\n]|[$€£(.#]*\d|(true|false)\s*$)""", re.IGNORECASE)


def readable(text: str) -> str:
    """The text with an escape for each stray byte."""
    return re.sub(f"[{chr(STRAY)}-{chr(STRAY + 255)}]", lambda found: f"\\x{ord(found[0]) - STRAY:02x}", text)


def visible(text: str) -> str:
    """The text with each space as ␣, and escapes for stray bytes and whatever else does not print."""
    if not text.isprintable():
        text = "".join(
            each if each.isprintable() else each.encode("unicode_escape").decode() for each in readable(text)
        )
    return text.replace(" ", "␣")


def as_spreadsheet_text(text: str) -> str:
    """The text, behind an apostrophe if a spreadsheet would not keep it as text."""
    return f"'{text}" if NOT_TEXT.match(text) else text


class Vocabulary:
    """Points by id, with their spellings and their texts. Every call that takes a token's name asks one of these.

    A name is a token's text, its spelling, or its text as `visible` prints it. It never means a token that only
    comes close, and is refused if it is one token's text and another's spelling.

    Args:
        labels: The spellings.
        ids: By default, 0, 1, 2, …
        kind: Of the source. A model's labels are decoded even if they are only a part of its vocabulary, and those
            of `"points"` only if they look like a whole one. Those of `"hidden states"` are passages, and stay.
    """

    def __init__(self, labels: Iterable[str], ids: Any = None, kind: str = "points") -> None:
        self.labels = pd.Series(list(labels), None if ids is None else np.asarray(ids), object)
        self.ids, self._kind = self.labels.index, kind

    @cached_property
    def _decode(self) -> Callable[[str], str]:
        present = set(self.labels.tolist())
        if self._kind == "hidden states":
            return str
        if sum(label.endswith(WORD_END) for label in present) > len(present) / 10:
            return _from_word_ends
        if {"Ġ", "Ċ"} <= present or (self._kind != "points" and any(label.startswith("Ġ") for label in present)):
            return _from_bytes
        if "[CLS]" in present and any(label.startswith("##") for label in present):
            return _from_wordpiece
        is_sentencepiece = self._kind != "points" or any(label.startswith("▁") for label in present)
        return _from_sentencepiece if is_sentencepiece else str

    @cached_property
    def texts(self) -> pd.Series:
        return pd.Series(list(map(self._decode, self.labels.tolist())), self.ids, object)

    @property
    def written(self) -> pd.Series:
        """The texts, except that WordPiece and CLIP do not say where spaces stood, and so keep their spellings."""
        return self.labels if self._decode in (_from_wordpiece, _from_word_ends) else self.texts

    @property
    def is_numbered(self) -> bool:
        """Whether the points had no labels, and go by their rows."""
        return self.labels.tolist() == list(map(str, self.ids))

    def readable(self, ids: Iterable[int]) -> list[str]:
        return [readable(text) for text in self.written.loc[list(ids)]]

    def shown(self, ids: Iterable[int]) -> list[str]:
        """As a reader should see them. Spaces between the words of a label stay spaces."""
        names = self.written.reindex(list(ids), fill_value="")
        return [re.sub(r"(?<=[^␣])␣(?=[^␣])", " ", visible(name)) for name in names]

    def rows_of(self, tokens: Tokens, argument: str = "tokens") -> np.ndarray:
        """Where these tokens stand, each given by its id or its name. A label can name several points."""
        is_one = isinstance(tokens, str | bytes) or not isinstance(tokens, Iterable)
        listed: list[Any] = [tokens] if is_one else list(tokens)  # type: ignore[arg-type]
        named = (self._ids_named(token) if isinstance(token, str) else [token] for token in listed)
        wanted, ids = whole_numbers(argument, chain.from_iterable(named)), self.ids.to_numpy()
        order = np.argsort(ids)
        rows = order[np.searchsorted(ids, wanted, sorter=order).clip(max=len(ids) - 1)]
        if (absent := wanted[ids[rows] != wanted]).size:
            raise ValueError(f"{argument} has the id {absent[0]}, which is not among these {len(ids):,} points.")
        return rows

    def id_of(self, token: str | int) -> int:
        """The one token that this names."""
        if not isinstance(token, str | Integral) or isinstance(token, bool):
            raise ValueError(f"Give one token, by its text or its id, not {token!r:.60}.")
        if len(ids := self.ids[self.rows_of(token, "token")].tolist()) > 1:
            raise ValueError(f"{len(ids):,} points are named {token!r}. Give one of their ids: {first_few(ids, 8)}.")
        return ids[0]

    def readings(self, name: str) -> tuple[list[int], list[int]]:
        """The ids of the tokens with this text, and of the others that are spelt so."""
        by_text, by_spelling = (lookup.get(name, []) for lookup in self._lookups)
        return by_text, sorted(set(by_spelling) - set(by_text))

    def suggestion(self, name: str) -> str:
        """A question that names the tokens which differ from this by case or by spaces. Empty if there are none."""
        bare = name.replace("␣", " ").strip().casefold()
        close = list(dict.fromkeys(text for text in self.texts if text.strip().casefold() == bare))[:8]
        return f"Did you mean {' or '.join(map(repr, close))}?" if close else ""

    @cached_property
    def _lookups(self) -> list[dict[str, list[int]]]:
        lookups: list[dict[str, list[int]]] = [defaultdict(list), defaultdict(list)]
        for lookup, names in zip(lookups, (self.texts, self.labels)):
            for token_id, name in zip(self.ids.tolist(), names.tolist()):
                lookup[name].append(token_id)
        return lookups

    @cached_property
    def _by_visible(self) -> dict[str, list[int]]:
        return {visible(text): ids for text, ids in self._lookups[0].items()}

    def _ids_named(self, name: str) -> list[int]:
        by_text, by_spelling = self.readings(name)
        if by_spelling and self._decode is _from_wordpiece:  # "bank" is the word, though it is the text of ##bank
            return by_spelling
        if self._decode is _from_word_ends and (word := self.readings(f" {name}")[0]):  # and not the piece "cat"
            return word
        if by_text and by_spelling:
            raise ValueError(
                f"{name!r} is the text of the token with id {by_text[0]}, and also how the vocabulary spells "
                f"{self.shown(by_spelling)[0]}, with id {by_spelling[0]}. Give the id that you mean."
            )
        if ids := by_text or by_spelling or self._by_visible.get(name):
            return ids
        hint = self.suggestion(name) or "Give one token's text, or its id."
        raise ValueError(f"No token here is {name!r}. {hint} A leading space counts.")


def _decoded(data: bytes) -> str:
    # Python marks stray bytes with surrogates, which pandas' strings cannot hold.
    return re.sub(
        "[\udc80-\udcff]", lambda found: chr(STRAY + ord(found[0]) % 256), data.decode(errors="surrogateescape")
    )


def _from_bytes(label: str) -> str:
    if (text := label.replace("Ġ", " ")).isascii() and text.isprintable() and " " not in label:
        return text  # as most are
    if not BYTES.keys() >= set(label):
        return label  # an added token, spelt as itself
    return _decoded(bytes(BYTES[character] for character in label))


def _from_word_ends(label: str) -> str:
    return f" {_from_bytes(label.removesuffix(WORD_END))}" if label.endswith(WORD_END) else _from_bytes(label)


def _from_wordpiece(label: str) -> str:
    return label[2:] if label.startswith("##") else f" {label}"


def _from_sentencepiece(label: str) -> str:
    if re.fullmatch("<0x[0-9A-F]{2}>", label):
        return _decoded(bytes.fromhex(label[3:5]))
    return label.replace("▁", " ")
