"""Random draws that depend on a seed and a row's key alone, so that batching cannot change them."""

from hashlib import blake2b

import numpy as np

from minrisk.basics.arrays import Floats
from minrisk.data.names import category_text
from minrisk.data.rows import Categories


def draws_by_number(first: int, count: int, seed: int) -> Floats:
    return _uniform(np.arange(first, first + count, dtype=np.uint64), seed)


def draws_by_id(ids: Categories, seed: int) -> Floats:
    """Ids count by their text, so the number 7 and the text '7' draw alike."""
    digests = b"".join(blake2b(category_text(value).encode(), digest_size=8).digest() for value in ids.values)
    return _uniform(np.frombuffer(digests, dtype="<u8"), seed)[ids.codes]


def _uniform(keys: np.ndarray, seed: int) -> Floats:
    salt = _mix(np.array([seed % 2**64], dtype=np.uint64))
    return (_mix(_mix(keys) ^ salt) >> np.uint64(11)) / 2.0**53


def _mix(bits: np.ndarray) -> np.ndarray:
    """SplitMix64. Saved policies rely on these exact draws."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
