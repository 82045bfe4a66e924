"""An exception for each kind of error. Each is also the built-in one that fits, if one does."""


class TensorillError(Exception):
    """The base of all."""


class InvalidRequestError(TensorillError, ValueError):
    """A name is unknown, an argument does not fit, or an op refused a value that was fed."""


class InvalidModelError(TensorillError, ValueError):
    """A file is damaged or holds no model, or the model fails whatever it is fed."""


class UnsupportedError(TensorillError, NotImplementedError):
    """The model needs an op, an attribute or a dtype that is not supported."""


class FileError(TensorillError, OSError):
    """A file could not be read or written, or has changed since it was opened."""


class LimitError(TensorillError):
    """A limit was reached, such as the size of a tensor or the length of a prompt."""


class OutOfMemoryError(TensorillError, MemoryError):
    """The system refused memory."""


class CancelledError(TensorillError):
    """The run was cancelled."""


class TimedOutError(TensorillError, TimeoutError):
    """The run passed its deadline."""


class TruncationWarning(UserWarning):
    """Some texts were longer than the model reads, and were cut."""
