"""What ONNX Runtime keeps for the whole process."""

from .. import _native

# The release of ONNX Runtime whose interface this is.
VERSION = "1.32.0"
CPU = "CPUExecutionProvider"

seed: int | None = None


def set_seed(value: int) -> None:
    """Makes the random ops of later sessions repeatable. The numbers are not ONNX Runtime's."""
    global seed
    seed = value % 2**64


def get_available_providers() -> list[str]:
    return [CPU]


def get_all_providers() -> list[str]:
    return [CPU]


def get_device() -> str:
    return "CPU"


def get_version_string() -> str:
    return VERSION


def get_build_info() -> str:
    return f"Tensorill {_native.VERSION}"


def disable_telemetry_events() -> None:
    """There is no telemetry."""


def enable_telemetry_events() -> None:
    """There is no telemetry."""


def set_default_logger_severity(severity: int) -> None:
    """Nothing is logged."""


def set_default_logger_verbosity(verbosity: int) -> None:
    """Nothing is logged."""


def preload_dlls(*arguments: object, **options: object) -> None:
    """No other library is needed."""
