"""Columns of numbers that may be no coordinates, such as an id, a price or a time. They go by their positions."""

import re
from collections import Counter

import numpy as np

from tokengeo.core.support.checks import first_few

from .column import Column

SERIES_NAME = re.compile(r"[^\W\d].*\d")  # e7 or dim_7, but not pandas' own 7
SURE_SERIES = 8  # so many numbered columns are judged by their values, even beside a longer series
FEW = 4
SAMPLE_ROWS = 1000
FAR_WIDER = 10  # real hidden states reach 4
DWARFING = 100  # past any first principal component
FEWEST_VALUES = 10  # fewer, as a sparse column has, can all be round by chance

Columns = dict[int, Column]


def refuse_strangers(
    columns: Columns, dropped: set[int], kept: set[int], whole_numbers: bool, has_header: bool
) -> None:
    if not all(np.isfinite(column.numbers).all() for column in columns.values()):
        return  # the gap is reported instead
    if suspects := sorted(_odd_fractions(columns, has_header) - kept):
        held = "numbers unlike the other columns', which may be prices, scores or times"
        keeping = f"keep_columns={sorted(kept.union(suspects))}"
    elif not whole_numbers and (suspects := sorted(_whole_numbers(columns, has_header) - kept)):
        held = "whole numbers, which may be ids, years or classes"
        keeping = "whole_numbers=True"
    else:
        return
    names = first_few([repr(columns[at].name) for at in suspects], 8)
    positions = sorted(dropped.union(suspects)) if len(suspects) < min(len(columns), 50) else []
    label = name if has_header and (name := columns[suspects[0]].name).isidentifier() else suspects[0]
    raise ValueError(
        f"{names} {'holds' if len(suspects) == 1 else 'hold'} {held}. Give drop_columns={positions or ''} to leave "
        f"out those that are, label_column={label!r} for one that labels the rows, or {keeping} if the rest are "
        "coordinates."
    )


def _whole_numbers(columns: Columns, has_header: bool) -> set[int]:
    """Only a header can vouch for them, by numbering them all as one series."""
    series = {column.name.rstrip("0123456789") for column in columns.values()}
    whole = {at: column.numbers for at, column in columns.items() if column.whole}
    if has_header and len(series) == 1 < len(columns) == len(whole):
        return set()
    if len(whole) < len(columns) and all(_is_bfloat16(column.numbers) for column in columns.values()):
        whole = {at: numbers for at, numbers in whole.items() if np.abs(numbers).min() < 64}  # larger lose fractions
    # Only zeros or only ones fill out a shape, as a flat one's third coordinate does.
    return {at for at, numbers in whole.items() if numbers.any() and (numbers != 1).any()}


def _odd_fractions(columns: Columns, has_header: bool) -> set[int]:
    """A name in the longest series vouches for any values."""
    names = {at: column.name if has_header else "" for at, column in columns.items()}
    fractions = {at: column.numbers for at, column in columns.items() if not column.whole}
    if not fractions:
        return set()
    lengths = _series_lengths(names)
    longest = max(lengths.values())
    vouched = {at for at, name in names.items() if SERIES_NAME.match(name) and lengths[at] == longest}
    outside = {at for at, length in lengths.items() if length < SURE_SERIES and 2 * length <= longest}
    odd = _coarser(fractions) | _wider(fractions)
    return (odd - vouched) | (_if_few(outside, longest) & fractions.keys())


def _series_lengths(names: dict[int, str]) -> dict[int, int]:
    """For each column, how many numbered ones are named as it is."""
    stems = {at: re.sub(r"[\d\W_]", "", name) for at, name in names.items()}
    series = Counter(stems[at] for at, name in names.items() if re.search(r"\d", name))
    return {at: series[stem] for at, stem in stems.items()}


def _coarser(columns: dict[int, np.ndarray]) -> set[int]:
    """Those in hundredths, among finer ones. A large coordinate passes if half precision has taken its decimals."""
    rounded = {at for at, numbers in columns.items() if _is_in_hundredths(numbers)}
    finer = [numbers for at, numbers in columns.items() if at not in rounded]
    if not (rounded and finer):
        return set()
    has_few_digits = _has_few_digits(finer)

    def is_coarse(numbers: np.ndarray) -> bool:
        size = np.median(np.abs(numbers))
        is_in_quarters = not (numbers % 0.25).any()
        lost_decimals = (is_in_quarters and size >= 16) or (has_few_digits and size >= 10)
        return bool(np.count_nonzero(numbers) >= FEWEST_VALUES and not lost_decimals)

    return _if_few({at for at in rounded if is_coarse(columns[at])}, len(finer))


def _is_in_hundredths(numbers: np.ndarray) -> bool:
    numbers = numbers.astype(np.promote_types(numbers.dtype, np.float32))  # rounding would overflow in float16
    return bool((numbers == numbers.round(2)).all())


def _has_few_digits(columns: list[np.ndarray]) -> bool:
    """Whether they were written to five significant digits at most, as float16 is, and not to a number of decimals."""
    sample = np.concatenate([numbers[:100] for numbers in columns[:100]], dtype=float)
    shortened = [float(f"{value:.5g}") for value in sample]
    # To six decimals, a value past 1 would have seven digits.
    decimals_vary = np.abs(sample).max() > 1 and not np.allclose(sample, sample.round(5), rtol=1e-7)
    return decimals_vary and np.allclose(sample, shortened, rtol=1e-7, atol=0)


def _wider(columns: dict[int, np.ndarray]) -> set[int]:
    """Those far wider than any that has negative values, as a first principal component has; or one that dwarfs all."""
    sample = np.array([numbers[:: len(numbers) // SAMPLE_ROWS + 1] for numbers in columns.values()], float)
    spreads = np.ptp(np.quantile(sample, [0.1, 0.9], axis=1), axis=0)  # without a text's huge first state
    signed = spreads[sample.min(axis=1) < 0]
    widest = signed.max() if len(signed) > 1 else 100 * np.median(spreads)
    wide = {at for at, spread in zip(columns, spreads) if spread > FAR_WIDER * widest > 0}
    if len(columns) > SURE_SERIES:  # in few coordinates, a shape may well be long and thin
        second = np.sort(spreads)[-2]
        wide |= {at for at, spread in zip(columns, spreads) if spread > DWARFING * second > 0}
    return _if_few(wide, len(columns) - len(wide))


def _if_few(found: set[int], others: int) -> set[int]:
    """Or else the table is one of mixed measurements, where no column is the odd one."""
    return found if others > 1 and len(found) <= max(others, FEW) else set()


def _is_bfloat16(numbers: np.ndarray) -> bool:
    mantissas, _ = np.frexp(numbers.astype(np.float32))
    return not (mantissas * 2**8 % 1).any()
