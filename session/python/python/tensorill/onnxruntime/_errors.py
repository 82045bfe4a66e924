"""ONNX Runtime's exceptions."""

from .. import errors


class Fail(Exception):
    pass


class InvalidArgument(Exception):
    pass


class NoSuchFile(Exception):
    pass


class InvalidProtobuf(Exception):
    pass


class InvalidGraph(Exception):
    pass


class NotImplemented(Exception):
    pass


class RuntimeException(Exception):
    pass


# These are never raised, but clients name them in `except`.
class EPFail(Exception):
    pass


class EngineError(Exception):
    pass


class ModelLoaded(Exception):
    pass


class NoModel(Exception):
    pass


class NotFound(Exception):
    pass


CODES: dict[type[Exception], str] = {
    Fail: "1 : FAIL",
    InvalidArgument: "2 : INVALID_ARGUMENT",
    NoSuchFile: "3 : NO_SUCHFILE",
    RuntimeException: "6 : RUNTIME_EXCEPTION",
    InvalidProtobuf: "7 : INVALID_PROTOBUF",
    NotImplemented: "9 : NOT_IMPLEMENTED",
    InvalidGraph: "10 : INVALID_GRAPH",
}


def status(kind: type[Exception], message: object) -> Exception:
    return kind(f"[ONNXRuntimeError] : {CODES[kind]} : {message}")


def unsupported(what: str) -> Exception:
    return status(NotImplemented, f"Tensorill does not support {what}")


def translate(error: errors.TensorillError, is_loading: bool = False) -> Exception:
    kinds: dict[type[Exception], type[Exception]] = {
        errors.InvalidRequestError: InvalidArgument,
        errors.InvalidModelError: InvalidProtobuf if is_loading else InvalidGraph,
        errors.UnsupportedError: NotImplemented,
        errors.FileError: NoSuchFile if is_loading else Fail,
        errors.OutOfMemoryError: RuntimeException,
    }
    return status(kinds.get(type(error), Fail), error)
