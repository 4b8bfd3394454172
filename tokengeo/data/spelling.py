"""From a vocabulary's spellings to the texts that they stand for, and from a text to what a reader sees."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from enum import StrEnum

# Byte-level vocabularies spell a printable byte as itself, and the others as U+0100, U+0101, … in order.
_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
BYTES = {chr(byte): byte for byte in _PRINTABLE} | {
    chr(256 + at): byte for at, byte in enumerate(sorted(set(range(256)) - set(_PRINTABLE)))
}
WORD_END = "</w>"  # CLIP and its kin mark the end of a word, and not the start
STRAY = 0x10FF00  # a byte that is no whole character is held as this private-use code point plus its value
# A spreadsheet would run these as formulas, or turn them into numbers, dates and truth values.
NOT_TEXT = re.compile(r"""\s*(['=+\-@\t\r\n]|[$€£(.#]*\d|(true|false)\s*$)""", re.IGNORECASE)


class Spelling(StrEnum):
    """How a vocabulary writes its tokens."""

    PLAIN = "plain"
    BYTES = "bytes"  # Ġthe
    SENTENCEPIECE = "sentencepiece"  # ▁the
    WORDPIECE = "wordpiece"  # the, ##re
    WORD_ENDS = "word ends"  # the</w>

    @classmethod
    def guessed(cls, labels: Iterable[str], are_tokens: bool = False) -> "Spelling":
        """Where no tokenizer says. Unless the labels are known to be tokens, they must look like a whole vocabulary."""
        present = set(labels)
        starts = Counter(label[:1] for label in present)
        if sum(label.endswith(WORD_END) for label in present) > len(present) / 10:
            return cls.WORD_ENDS
        if starts["Ġ"] > starts["▁"] and (are_tokens or {"Ġ", "Ċ"} <= present):  # Ġ is a Maltese letter too
            return cls.BYTES
        if "[CLS]" in present and any(label.startswith("##") for label in present):
            return cls.WORDPIECE
        return cls.SENTENCEPIECE if are_tokens or starts["▁"] else cls.PLAIN

    @property
    def decode(self) -> Callable[[str], str]:
        decoders: dict[Spelling, Callable[[str], str]] = {
            Spelling.PLAIN: str,
            Spelling.BYTES: _from_bytes,
            Spelling.SENTENCEPIECE: _from_sentencepiece,
            Spelling.WORDPIECE: _from_wordpiece,
            Spelling.WORD_ENDS: _from_word_ends,
        }
        return decoders[self]


def readable(text: str) -> str:
    """The text with an escape for each stray byte."""
    return re.sub(f"[{chr(STRAY)}-{chr(STRAY + 255)}]", lambda found: f"\\x{ord(found[0]) - STRAY:02x}", text)


def as_bytes(text: str) -> bytes:
    """The text in UTF-8, with each stray byte as itself."""
    return b"".join(bytes([ord(each) - STRAY]) if ord(each) >= STRAY else each.encode() for each in text)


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
