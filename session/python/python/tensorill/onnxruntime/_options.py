"""Options for sessions and runs. One that only tunes ONNX Runtime is taken, and has no effect."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NoReturn

from .._native import Cancellation
from ._errors import unsupported

# The starts of the keys that change no result, whatever their values.
TUNING_KEYS = (
    "disable_synchronize_execution_providers",
    "memory.",
    "session.disable_aot_function_inlining",
    "session.disable_prepacking",
    "session.dynamic_block_base",
    "session.force_spinning_stop",
    "session.inter_op",
    "session.intra_op",
    "session.strict_shape_type_inference",
    "session.use_device_allocator_for_initializers",
    "session.use_env_allocators",
)


class GraphOptimizationLevel(IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


def _set_entry(entries: dict[str, str], key: str, value: str) -> None:
    asks_for_default = (key, value) in {
        ("session.load_model_format", "ONNX"),
        ("session.set_denormal_as_zero", "0"),
        ("session.disable_quant_qdq", "0"),
        ("optimization.enable_gelu_approximation", "0"),
    }
    if not (key.startswith(TUNING_KEYS) or asks_for_default):
        raise unsupported(f"the configuration entry {key}={value}")
    entries[key] = value


def _get_entry(entries: dict[str, str], key: str) -> str:
    if key not in entries:
        raise RuntimeError(f"the options have no configuration entry {key}")
    return entries[key]


@dataclass(slots=True, eq=False)
class SessionOptions:
    intra_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    # A session refuses these two.
    enable_profiling: bool = False
    optimized_model_filepath: str = ""
    # These have no effect.
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    inter_op_num_threads: int = 0
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    profile_file_prefix: str = "onnxruntime_profile_"
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True

    _entries: dict[str, str] = field(default_factory=dict)
    _sizes: dict[str, int] = field(default_factory=dict)
    _external_data: dict[str, bytes] = field(default_factory=dict)

    def add_session_config_entry(self, key: str, value: str) -> None:
        _set_entry(self._entries, key, value)

    def get_session_config_entry(self, key: str) -> str:
        return _get_entry(self._entries, key)

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        """Inputs and outputs are then shown with this size. Others still run."""
        self._sizes[name] = size

    def add_external_initializers_from_files_in_memory(
        self, names: list[str], buffers: list[Any], lengths: list[int]
    ) -> None:
        for name, buffer, length in zip(names, buffers, lengths, strict=True):
            self._external_data[name] = bytes(buffer)[:length]

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int) -> NoReturn:
        raise unsupported("add_free_dimension_override_by_denotation")

    def add_initializer(self, name: str, value: object) -> NoReturn:
        raise unsupported("add_initializer")

    def add_external_initializers(self, names: list[str], values: list[object]) -> NoReturn:
        raise unsupported("add_external_initializers")

    def register_custom_ops_library(self, path: str) -> NoReturn:
        raise unsupported(f"libraries of custom ops, such as {path}")


@dataclass(slots=True, eq=False)
class RunOptions:
    # These have no effect.
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    only_execute_path_to_fetches: bool = False

    _entries: dict[str, str] = field(default_factory=dict)
    _cancellation: Cancellation = field(default_factory=Cancellation)

    @property
    def terminate(self) -> bool:
        """Set it to end the runs that have these options."""
        return self._cancellation.is_cancelled

    @terminate.setter
    def terminate(self, value: bool) -> None:
        if value:
            self._cancellation.cancel()
        elif self.terminate:
            self._cancellation = Cancellation()

    def add_run_config_entry(self, key: str, value: str) -> None:
        _set_entry(self._entries, key, value)

    def get_run_config_entry(self, key: str) -> str:
        return _get_entry(self._entries, key)

    def add_active_adapter(self, adapter: object) -> NoReturn:
        raise unsupported("LoRA adapters")
