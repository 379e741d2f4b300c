"""Random draws that depend on a seed and a row's key alone, so that batching cannot change them."""

from collections.abc import Mapping, Sequence
from hashlib import blake2b

import numpy as np

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.parallel import block_rows, map_blocks
from minrisk.data.names import category_text
from minrisk.data.rows import Categories, Rows


def draws_by_number(first: int, count: int, seed: int) -> Floats:
    return _uniform(np.arange(first, first + count, dtype=np.uint64), seed)


def draws_by_id(ids: Categories, seed: int) -> Floats:
    """Ids count by their text, so the number 7 and the text '7' draw alike."""
    digests = b"".join(blake2b(category_text(value).encode(), digest_size=8).digest() for value in ids.values)
    return _uniform(np.frombuffer(digests, dtype="<u8"), seed)[ids.codes]


def draws_by_key(keys: Ints, seed: int) -> Floats:
    return _uniform(keys.astype(np.uint64), seed)


def some_of(count: int, most: int, seed: int | Sequence[int] = 0) -> Ints:
    """The positions, in order, of a random sample of `most` among `count` rows; all of them if they are fewer."""
    return np.sort(np.random.default_rng(seed).choice(count, min(count, most), replace=False))


def keys_of(ids: Categories) -> Ints:
    """A whole number for each row that depends on its id alone, and so is the same in every batch. Gaps share one."""
    return (draws_by_id(Categories(ids.codes + 1, ("", *ids.values)), 0) * 2**52).astype(np.intp)


def row_hashes(rows: Rows, columns: Mapping[str, bool], earlier: np.ndarray) -> np.ndarray:
    """Each row's `earlier` hash, mixed with its values. Equal values hash alike in any container.

    `columns` says whether each holds numbers. A block takes them all in turn, while its rows are in the cache.
    """
    read = [
        rows.numbers(name) if is_numeric else keys_of(rows.categories(name)) for name, is_numeric in columns.items()
    ]
    hashes = earlier.copy()

    def fill(start: int, stop: int) -> None:
        for values, is_numeric in zip(read, columns.values(), strict=True):
            bits = _single_bits(values[start:stop]) if is_numeric else values[start:stop].astype(np.uint64)
            hashes[start:stop] = _mix(_mix(hashes[start:stop]) ^ bits)

    map_blocks(fill, len(rows), block_rows(16))
    return hashes


def _single_bits(values: np.ndarray) -> np.ndarray:
    """Single precision forgives the last digits, which a round trip through text may change. A gap counts as −∞."""
    with np.errstate(over="ignore"):
        return (np.fmax(values.astype(np.float32), -np.inf) + np.float32(0)).view(np.uint32)


def _uniform(keys: np.ndarray, seed: int) -> Floats:
    salt = _mix(np.array([seed % 2**64], dtype=np.uint64))
    return (_mix(_mix(keys) ^ salt) >> np.uint64(11)) / 2.0**53


def _mix(bits: np.ndarray) -> np.ndarray:
    """SplitMix64. Saved policies rely on these exact draws."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    bits ^= bits >> np.uint64(30)
    bits *= np.uint64(0xBF58476D1CE4E5B9)
    bits ^= bits >> np.uint64(27)
    bits *= np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    return bits


def draws_with_values(draws: Floats, rows: Rows, columns: Mapping[str, bool]) -> Floats:
    """Other draws, which depend on the rows' values too. `columns` says whether each holds numbers."""
    return _uniform(row_hashes(rows, columns, (draws * 2**53).astype(np.uint64)), 0)


def second_draws(draws: Floats) -> Floats:
    """As good as independent of the first."""
    return _uniform((draws * 2**53).astype(np.uint64), 1)
