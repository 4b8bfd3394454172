"""A text that a tokenizer cuts so that a given token is among the pieces. Many tokens have none."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice, product

from tokengeo.data.spelling import as_bytes
from tokengeo.data.vocabulary import Vocabulary
from tokengeo.sources.models.tokenizing import encoder

# What to put before the token's own text and after it. Each sets off another way of cutting.
BEFORE = ("", "a", " ", "\n", ".", "0", "q", "qz", "ж")
AFTER = ("", " a", "a", "\n", ".", "0")
# Starts of characters of two to four bytes, and bytes to go on with, for a token that holds only a part of one.
LEADS = (b"\xd7", b"\xc2", b"\xee", b"\xe3", b"\xe9", b"\xf3", b"\xf0")
FILLERS = (b"\xbd", b"\x8f", b"\xa3", b"\x96")
TRIED_AT_ONCE = 32


def example_finder(model: str, revision: str, names: Vocabulary) -> Callable[[int], str | None]:
    """The function gives None where no text that we try produces the token."""
    encode = encoder(model, revision)

    @cache
    def example_of(token: int) -> str | None:
        texts = _candidates(names.texts[token])
        while some := list(islice(texts, TRIED_AT_ONCE)):
            for text, ids in zip(some, encode(some)):
                if token in ids:
                    return text
        return None

    return example_of


def _candidates(text: str) -> Iterator[str]:
    data = as_bytes(text)
    ends = [b"", *(count * filler for count in (1, 2, 3) for filler in FILLERS)]
    starts = [b"", *(lead + end for lead in LEADS for end in ends)]
    wholes = [text]
    if data.decode(errors="replace") != text:
        wholes = []
        for start, end in product(starts, ends):
            with suppress(UnicodeDecodeError):
                wholes.append((start + data + end).decode())
    for before, after in product(BEFORE, AFTER) if len(wholes) == 1 else [("", ""), ("a", "a")]:
        yield from (before + whole + after for whole in wholes)
