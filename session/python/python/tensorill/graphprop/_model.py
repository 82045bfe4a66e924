"""A graph network with its weights."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _native
from .._arrays import to_ids
from ..errors import InvalidRequestError
from ._graph import Graph

Option = str | float | None


def in_words(**options: Option) -> list[tuple[str, str]]:
    """The options that are set, as the command spells them."""
    given = [(name, value) for name, value in options.items() if value is not None]
    return [(name.replace("_", "-"), str(value).lower().replace("_", "-")) for name, value in given]


class Model:
    """A network of PyTorch Geometric's or DGL's layers, whose sizes come from the weights.

    Args:
        weights: The state dict. A weight that would go unused is an error.
        model: `gcn`, `sage`, `gat`, `gatv2`, `gin`, `appnp` or `rgcn`.
        layers: Their names in the state dict; by default those that count up.
        options: What weights do not tell: `activation`, `aggregation`, `norm`, `jump`, `residual`,
            `normalize_features`, `readout`, and APPNP's `steps` and `alpha`.
    """

    def __init__(
        self,
        weights: Mapping[str, ArrayLike],
        model: str,
        *,
        layers: Sequence[str] = (),
        **options: Option,
    ) -> None:
        words = in_words(model=model, **options)
        self._native = _native.Network(list(weights.items()), words, layers)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        model: str | None = None,
        *,
        layers: Sequence[str] = (),
        **options: Option,
    ) -> "Model":
        """Reads safetensors, or what `torch.save` wrote. A file from `save` records its options."""
        return cls._of(_native.Network.load(path, in_words(model=model, **options), layers))

    @classmethod
    def _of(cls, native: _native.Network) -> "Model":
        model = cls.__new__(cls)
        model._native = native
        return model

    @property
    def options(self) -> dict[str, str]:
        return {name.replace("-", "_"): word for name, word in self._native.options()}

    def state_dict(self) -> dict[str, np.ndarray]:
        return dict(self._native.state_dict())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes safetensors."""
        self._native.save(path)

    def infer(
        self,
        graph: Graph,
        features: ArrayLike,
        nodes: ArrayLike | None = None,
        *,
        fanout: Sequence[int] | None = None,
        seed: int = 0,
        graph_ids: ArrayLike | None = None,
    ) -> np.ndarray:
        """A row of `float32` for each node.

        Args:
            nodes: Computes only these, from their neighbourhood.
            fanout: Samples at most this many in-edges of a node, one number for each layer.
            graph_ids: Each node's graph, for a classifier of graphs, which gives a row for each.
        """
        if fanout is not None and nodes is None:
            raise InvalidRequestError("fanout needs nodes")
        return self._native.infer(
            graph._native,
            features,
            None if nodes is None else to_ids("nodes", nodes),
            None if fanout is None else (fanout, seed),
            None if graph_ids is None else to_ids("graph_ids", graph_ids),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        options: dict[str, Any] = {"layers": self._native.layers(), **self.options}
        return partial(type(self), **options), (self.state_dict(),)
