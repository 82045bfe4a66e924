"""Values that are carried from one run to the next."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from .errors import InvalidRequestError


class State:
    """A KV cache or a recurrent network's memory, for one stream and one thread at a time.

    `carry` says which output becomes which input in the next run, as `{input: output}`.
    `values` has their first values. A cache grows in place, and a failed run changes nothing.
    """

    def __init__(self, carry: Mapping[str, str], values: Mapping[str, ArrayLike]) -> None:
        self._carried = tuple(carry.items())
        self._native = _native.State()
        for name, value in values.items():
            self[name] = value

    def __getitem__(self, name: str) -> np.ndarray:
        """A copy of what the next run is fed under this name."""
        return self._native.get(name)

    def __setitem__(self, name: str, value: ArrayLike) -> None:
        if name not in dict(self._carried):
            raise InvalidRequestError(f"'{name}' is not among the carried inputs")
        self._native.set(name, value)

    def truncate(self, axis: int, length: int) -> None:
        """Keeps the first places along an axis of each value, to go back to an earlier token."""
        self._native.truncate(axis, length)

    def reorder(self, entries: Sequence[int]) -> None:
        """Keeps these entries of each value's first axis, as a beam search needs."""
        self._native.reorder(entries)

    def __copy__(self) -> "State":
        twin = State(dict(self._carried), {})
        twin._native = self._native.copy()
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        return State, (dict(self._carried), {name: self[name] for name, _ in self._carried})
