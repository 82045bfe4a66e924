"""`InferenceSession`."""

import os
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .. import _native
from .._session import MAX_PLANS, Session
from .._specs import TensorSpec
from ..errors import TensorillError
from . import _environment
from ._binding import IOBinding, OrtValue
from ._environment import CPU
from ._errors import InvalidArgument, NotImplemented, status, translate, unsupported
from ._options import GraphOptimizationLevel, RunOptions, SessionOptions

Providers = Sequence[str | tuple[str, Mapping[str, Any]]]
# ONNX Runtime has no limits on memory, so its programs have no way to raise ours.
NO_LIMIT = 2**62


@dataclass(frozen=True)
class NodeArg:
    name: str
    type: str
    shape: list[int | str | None]


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    description: str
    domain: str
    version: int
    graph_name: str
    graph_description: str
    custom_metadata_map: dict[str, str]


class InferenceSession:
    """Runs an ONNX model. Unlike ONNX Runtime's, it can be pickled."""

    def __init__(
        self,
        path_or_bytes: str | os.PathLike[str] | bytes,
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        **kwargs: Any,
    ) -> None:
        if not isinstance(path_or_bytes, (str, os.PathLike, bytes)):
            raise TypeError(f"Unable to load from type '{type(path_or_bytes)}'")
        self._sess_options = options = sess_options or SessionOptions()
        for name in ("enable_profiling", "optimized_model_filepath"):
            if getattr(options, name):
                raise unsupported(f"the option {name}")
        for name in ("disabled_optimizers", "read_config_from_model"):
            if kwargs.get(name):
                raise unsupported(f"the argument {name}")
        self.set_providers(providers, provider_options)
        model = path_or_bytes if isinstance(path_or_bytes, bytes) else os.fspath(path_or_bytes)
        self._model_path = model if isinstance(model, str) else None
        self._model_bytes = model if isinstance(model, bytes) else None
        try:
            # Only the file's name tells Tensorill its format, and ONNX Runtime takes any name.
            if isinstance(model, str) and not model.endswith(".onnx") and os.path.isfile(model):
                with open(model, "rb") as file:
                    model = file.read()
            self._session = Session(
                model,
                format="onnx" if isinstance(model, bytes) else None,
                threads=max(options.intra_op_num_threads, 0),
                optimize=options.graph_optimization_level != GraphOptimizationLevel.ORT_DISABLE_ALL,
                cast_feeds=False,
                seed=_environment.seed,
                external_data=options._external_data,
                max_tensor_bytes=NO_LIMIT,
                max_run_bytes=NO_LIMIT,
            )
            lacking = self._session.unsupported_ops()
        except TensorillError as error:
            raise translate(error, is_loading=True) from None
        # Clients take a session that opens to be one that runs.
        if lacking:
            raise status(NotImplemented, "; ".join(lacking))
        self._plans: dict[Any, tuple[_native.Prepared, list[None]]] = {}

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        key = (*output_names, None, *input_feed) if output_names else (None, *input_feed)
        try:
            plan, nothings = self._plans.get(key) or self._prepare(key)
            values = [*input_feed.values(), *nothings] if nothings else input_feed.values()
            return plan.run(values, run_options._cancellation if run_options else None)
        except TensorillError as error:
            raise translate(error) from None

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        feeds = {name: value._value for name, value in input_dict_ort_values.items()}
        return [OrtValue(result) for result in self.run(output_names, feeds, run_options)]

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Any], Any, str], object],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        def work(feeds: Mapping[str, Any]) -> None:
            try:
                results, fault = self.run(output_names, feeds, run_options), ""
            except Exception as error:  # noqa: BLE001 - The callback is the only one to tell.
                results, fault = [], str(error)
            callback(results, user_data, fault)

        threading.Thread(target=work, args=(dict(input_feed),)).start()

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        if not iobinding._outputs:
            raise status(InvalidArgument, "no output is bound")
        iobinding._deliver(self.run(list(iobinding._outputs), iobinding._inputs, run_options))

    def get_inputs(self) -> list[NodeArg]:
        return [self._describe(spec) for spec in self._session.inputs if not spec.has_default]

    def get_overridable_initializers(self) -> list[NodeArg]:
        return [self._describe(spec) for spec in self._session.inputs if spec.has_default]

    def get_outputs(self) -> list[NodeArg]:
        return [self._describe(spec) for spec in self._session.outputs]

    def get_modelmeta(self) -> ModelMetadata:
        metadata = self._session.metadata
        return ModelMetadata(
            producer_name=metadata.producer,
            description=metadata.description,
            domain=metadata.domain,
            version=metadata.model_version,
            graph_name=metadata.graph_name,
            graph_description=metadata.graph_description,
            custom_metadata_map=dict(metadata.properties),
        )

    def get_session_options(self) -> SessionOptions:
        return self._sess_options

    def get_providers(self) -> list[str]:
        return [CPU]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {CPU: {}}

    def set_providers(
        self,
        providers: Providers | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
    ) -> None:
        """As in ONNX Runtime, a provider that is not there gets a warning, and the CPU runs."""
        for provider in [providers] if isinstance(providers, str) else providers or ():
            name = provider if isinstance(provider, str) else provider[0]
            if name != CPU:
                message = f"Specified provider '{name}' is not in available provider names: {CPU}"
                warnings.warn(message, stacklevel=2)

    def disable_fallback(self) -> None:
        """There is only one provider."""

    def enable_fallback(self) -> None:
        """There is only one provider."""

    def end_profiling(self) -> str:
        """The name of the profile, which is empty as there is none."""
        return ""

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_plans": {}}

    def _describe(self, spec: TensorSpec) -> NodeArg:
        sizes = self._sess_options._sizes
        shape = [sizes.get(dim, dim) if isinstance(dim, str) else dim for dim in spec.shape or ()]
        return NodeArg(spec.name, spec.type, shape if "seq(" not in spec.type else [])

    def _prepare(self, key: tuple[Any, ...]) -> tuple[_native.Prepared, list[None]]:
        """The plan, and a `None` for each optional input that is left out."""
        inputs, outputs = self._session.inputs, [spec.name for spec in self._session.outputs]
        fetches, feeds = key[: key.index(None)], list(key[key.index(None) + 1 :])
        left_out = [spec for spec in self.get_inputs() if spec.name not in feeds]
        if missing := [spec.name for spec in left_out if not spec.type.startswith("optional")]:
            raise ValueError(f"Required inputs ({missing}) are missing from input feed ({feeds}).")
        if unknown := set(feeds) - {spec.name for spec in inputs}:
            raise status(InvalidArgument, f"Invalid input name: {min(unknown)}")
        if unknown := set(fetches) - set(outputs):
            raise status(InvalidArgument, f"Invalid output name: {min(unknown)}")
        feeds += [spec.name for spec in left_out]
        cut = [(name, None) for name in fetches or outputs]
        plan = self._session._native.prepare("serving_default", feeds, cut, (), ())
        if len(self._plans) >= MAX_PLANS:
            self._plans.clear()
        self._plans[key] = entry = plan, [None] * len(left_out)
        return entry
