"""A model that is ready to run."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._native import Cancellation
from ._specs import Metadata, Signature, TensorSpec
from ._state import State
from .errors import InvalidRequestError, TensorillError

DEFAULT_SIGNATURE = "serving_default"
# Names that come from strangers must not fill the memory with plans.
MAX_PLANS = 64


class Session:
    """Runs a GraphDef, a SavedModel, a TensorFlow Lite or an ONNX model, from any threads.

    Args:
        model: A path, or a file's contents with their `format`: `onnx`, `tensorflow` or `tflite`.
        threads: How many share the work of an op; 0 is one for each core.
        optimize: Whether to simplify the graph and fuse its ops.
        cast_feeds: Whether a feed of another dtype is cast, if that keeps its values, or refused.
        seed: Makes random ops repeatable.
        tags: Those of the graph to take from a SavedModel.
        external_data: The contents of an ONNX model's data files, by their names in the model.
        max_tensor_bytes: The size of the largest tensor that an op may make; 2 GiB by default.
        max_run_bytes: The size of all that one run holds at a time; 16 GiB by default.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | bytes,
        *,
        format: str | None = None,
        threads: int = 0,
        optimize: bool = True,
        cast_feeds: bool = True,
        seed: int | None = None,
        tags: Sequence[str] | None = None,
        external_data: Mapping[str, bytes] | None = None,
        max_tensor_bytes: int | None = None,
        max_run_bytes: int | None = None,
    ) -> None:
        if isinstance(model, bytes) != (format is not None):
            raise InvalidRequestError("a model in bytes needs a format, and a path takes none")
        self._settings: dict[str, Any] = {
            "format": format,
            "threads": threads,
            "optimize": optimize,
            "cast_feeds": cast_feeds,
            "seed": seed,
            "tags": tags,
            "external_data": dict(external_data or {}),
            "max_tensor_bytes": max_tensor_bytes,
            "max_run_bytes": max_run_bytes,
        }
        source = (model, format or "") if isinstance(model, bytes) else os.path.abspath(model)
        self._native = _native.Session(source, self._settings)
        self.metadata = Metadata(**self._native.metadata())
        self.signatures = {
            name: Signature(*([TensorSpec(**spec) for spec in specs] for specs in both))
            for name, *both in self._native.signatures()
        }
        # Of a folder of versions, this is the one that was opened.
        self._source = self.metadata.path or model
        self._plans: dict[Any, tuple[_native.Prepared, list[str], list[str]]] = {}
        self._has_new_variables = False

    @property
    def inputs(self) -> list[TensorSpec]:
        """Those of the default signature. A GraphDef has none."""
        return self._default_signature().inputs

    @property
    def outputs(self) -> list[TensorSpec]:
        """Those of the default signature."""
        return self._default_signature().outputs

    def run(
        self,
        feeds: Mapping[str, Any] | None = None,
        fetches: Sequence[str] | None = None,
        *,
        signature: str | None = None,
        targets: Sequence[str] = (),
        state: State | None = None,
        last: Mapping[str, int] | None = None,
        timeout: float | None = None,
        cancellation: Cancellation | None = None,
    ) -> dict[str, Any]:
        """Computes the fetches from the feeds, and returns them by name.

        The first run with a set of names compiles a plan, which later ones reuse.

        Args:
            feeds: Arrays for the signature's inputs, or for any of the graph's tensors.
            fetches: By default the signature's outputs, or a GraphDef's unconsumed ones.
            signature: The one to call, if not the default.
            targets: Nodes that run for their effects, such as an initialiser.
            state: Supplies the inputs that it carries, and takes over their outputs.
            last: For a fetch, an axis of which only the last index is computed, as for logits.
            timeout: In seconds.
            cancellation: Lets another thread end the run.
        """
        feeds = feeds or {}
        key = (
            signature,
            tuple(feeds),
            None if fetches is None else _names(fetches),
            _names(targets) if targets else (),
            state._carried if state else (),
            tuple(last.items()) if last else (),
        )
        plan, inputs, outputs = self._plans.get(key) or self._prepare(key)
        values = [feeds.get(name) for name in inputs]
        results = plan.run(values, cancellation, timeout, state._native if state else None)
        return dict(zip(outputs, results))

    def gradients(
        self,
        feeds: Mapping[str, Any],
        fetches: Sequence[str],
        wrt: Sequence[str],
        *,
        cotangents: Mapping[str, ArrayLike] | None = None,
        signature: str | None = None,
    ) -> dict[str, np.ndarray]:
        """The gradient of the sum of the fetches for each tensor in `wrt`, as `tf.gradients`.

        `cotangents` has weights for the elements of a fetch, which are otherwise ones.
        """
        weights = {f"cotangent of {name}": value for name, value in (cotangents or {}).items()}
        wanted = {name: f"gradient for {name}" for name in _names(wrt)}
        fetches = [*_names(fetches), *wanted.values()]
        results = self.run({**feeds, **weights}, fetches, signature=signature)
        return {name: results[fetch] for name, fetch in wanted.items()}

    def unsupported_ops(self) -> list[str]:
        """What the model needs that is not supported."""
        return self._native.unsupported_ops()

    @property
    def variables(self) -> list[TensorSpec]:
        return [TensorSpec(**spec) for spec in self._native.variables()]

    def variable(self, name: str) -> np.ndarray:
        """A copy of a variable's value."""
        return self._native.variable(name)

    def set_variable(self, name: str, value: ArrayLike) -> None:
        self._native.set_variable(name, value)
        self._has_new_variables = True

    def save_checkpoint(self, prefix: str | os.PathLike[str]) -> None:
        """Writes the variables in TensorFlow's format."""
        self._native.save_checkpoint(prefix)

    def restore_checkpoint(self, prefix: str | os.PathLike[str]) -> None:
        self._native.restore_checkpoint(prefix)
        self._has_new_variables = True

    def __reduce__(self) -> tuple[Any, ...]:
        variables = {}
        for spec in self.variables if self._has_new_variables else []:
            with contextlib.suppress(TensorillError):  # It has no value yet.
                variables[spec.name] = self.variable(spec.name)
        return partial(type(self), **self._settings), (self._source,), variables or None

    def __setstate__(self, variables: Mapping[str, np.ndarray]) -> None:
        for name, value in variables.items():
            self.set_variable(name, value)

    def __repr__(self) -> str:
        return f"<tensorill.Session of {self.metadata.path or self.metadata.format}>"

    def _default_signature(self) -> Signature:
        if len(self.signatures) <= 1:
            return next(iter(self.signatures.values()), Signature([], []))
        if DEFAULT_SIGNATURE not in self.signatures:
            raise InvalidRequestError(f"no signature is the default: {', '.join(self.signatures)}")
        return self.signatures[DEFAULT_SIGNATURE]

    def _prepare(self, key: tuple[Any, ...]) -> tuple[_native.Prepared, list[str], list[str]]:
        signature, feeds, fetches, targets, carried, last = key
        has_default = len(self.signatures) == 1 or DEFAULT_SIGNATURE in self.signatures
        if signature is None and (has_default or self.signatures and not (fetches or targets)):
            signature = DEFAULT_SIGNATURE
        if fetches is None and not targets:
            if signature is None:
                fetches = self._native.unconsumed_outputs()
            elif last:
                outputs = (self.signatures.get(signature) or self._default_signature()).outputs
                fetches = [spec.name for spec in outputs]
            fetches = [name for name in fetches or () if name not in dict(carried).values()]
        axes = dict(last)
        if strays := axes.keys() - set(fetches or ()):
            raise InvalidRequestError(f"`last` names what is not fetched: {sorted(strays)}")
        # An optional input that is left out holds nothing.
        inputs = self.inputs if self.metadata.format == "onnx" else []
        optional = [spec.name for spec in inputs if spec.type.startswith("optional")]
        feeds = [*feeds, *(name for name in optional if name not in feeds)]
        cut = [(name, axes.get(name)) for name in fetches or ()]
        plan = self._native.prepare(signature, feeds, cut, targets, carried)
        if missing := [name for name in plan.feeds() if name not in feeds]:
            raise InvalidRequestError(f"these inputs are given no value: {', '.join(missing)}")
        self._has_new_variables |= bool(targets)
        if len(self._plans) >= MAX_PLANS:
            self._plans.clear()
        self._plans[key] = entry = plan, feeds, plan.fetches()
        return entry


def _names(names: Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
