"""What suites are written with: seeded random choices, a graph builder and the case tables."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

import keras
import numpy as np
import tensorflow as tf

T = TypeVar("T")
Shape = Sequence[int]
Fetches = Any  # A tensor, a tensor name, or nested lists of them.
Feeds = dict[str, np.ndarray]
Frozen = tuple[Callable[..., Any], Feeds]  # A function to freeze, and its arguments in order.

v1 = tf.compat.v1
NAN, INF = float("nan"), float("inf")
WORDS = (
    "river stone maple cloud ember field grain harbor ivy juniper kite lantern meadow north "
    "otter pebble quartz reed spruce thistle umber valley willow yarrow zinc"
).split()


class _RawOps:
    """`op.Name(...)` is `tf.raw_ops.Name`, with positional arguments allowed."""

    def __getattr__(self, name: str) -> Callable[..., Any]:
        raw = getattr(tf.raw_ops, name)
        params = inspect.signature(raw).parameters
        return lambda *args, **attrs: raw(**dict(zip(params, args)), **attrs)


op = _RawOps()


class Draw:
    """Random shapes, attributes and arrays."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng

    def dim(self, lo: int = 2, hi: int = 5) -> int:
        """An integer from lo to hi, both included."""
        return int(self.rng.integers(lo, hi + 1))

    def shape(self, rank: int, lo: int = 2, hi: int = 5) -> list[int]:
        return [self.dim(lo, hi) for _ in range(rank)]

    def axis(self, rank: int) -> int:
        return self.dim(-rank, rank - 1)

    def perm(self, n: int) -> list[int]:
        return self.rng.permutation(n).tolist()

    def pick(self, *options: T) -> T:
        return options[self.dim(0, len(options) - 1)]

    def real(self, lo: float, hi: float) -> float:
        return round(float(self.rng.uniform(lo, hi)), 3)

    def normal(self, shape: Shape, scale: float = 1.0, dtype: Any = np.float32) -> np.ndarray:
        return np.asarray(self.rng.normal(0, scale, shape), dtype)

    def uniform(self, shape: Shape, lo: float, hi: float, dtype: Any = np.float32) -> np.ndarray:
        return np.asarray(self.rng.uniform(lo, hi, shape), dtype)

    def ints(self, shape: Shape, lo: int, hi: int, dtype: Any = np.int32) -> np.ndarray:
        return np.asarray(self.rng.integers(lo, hi, shape, dtype, endpoint=True))

    def mask(self, shape: Shape) -> np.ndarray:
        """Booleans in random order, half of them true."""
        return self.rng.permutation(int(np.prod(shape))).reshape(shape) % 2 == 0

    def kernel(self, shape: Shape) -> np.ndarray:
        """Weights that keep a sum over all but the last axis near unit size."""
        return self.normal(shape, max(1, int(np.prod(shape[:-1]))) ** -0.5)

    def words(self, shape: Shape) -> np.ndarray:
        return np.asarray(self.rng.choice(WORDS, shape), "S")

    def vocabulary(self, n: int) -> list[str]:
        return [WORDS[k] for k in self.perm(len(WORDS))[:n]]

    def sentences(self, n: int, sep: str = " ") -> list[str]:
        return [sep.join(self.vocabulary(self.dim(2, 6))) for _ in range(n)]

    def trained(self, model: keras.Model) -> keras.Model:
        """Replaces initial weights (zero biases, unit variances) with ones that all matter."""
        for weight in model.weights:
            shape = tuple(weight.shape)
            if weight.dtype != "float32":
                continue
            if weight.name in ("gamma", "moving_variance"):
                weight.assign(self.uniform(shape, 0.5, 1.5))
            elif weight.name == "embeddings":
                weight.assign(self.normal(shape))
            elif "depthwise" in weight.path and len(shape) == 4:
                weight.assign(self.normal(shape, (shape[0] * shape[1]) ** -0.5))
            else:
                weight.assign(self.kernel(shape) if len(shape) > 1 else self.normal(shape, 0.2))
        return model


class Builder(Draw):
    """Adds placeholders to the default graph and remembers what a run of it needs."""

    def __init__(self, rng: np.random.Generator) -> None:
        super().__init__(rng)
        self.feeds: Feeds = {}
        self.init: list[str] = []
        self.files: dict[str, str | bytes] = {}
        self.answers: Feeds = {}  # For fetches that TensorFlow cannot compute here.
        self.gradients: dict[str, str] = {}  # For each `--wrt`, TensorFlow's gradient.

    def feed(self, value: Any, dtype: Any = None, name: str = "x", **declared: Any) -> tf.Tensor:
        """A placeholder fed with value. Its first dimension is open unless `shape` is given."""
        if not isinstance(value, np.ndarray):
            value = tf.make_ndarray(tf.make_tensor_proto(value, dtype))
        array = np.array(value, dtype, order="C")
        shape = declared.get("shape", [None, *array.shape[1:]] if array.ndim else [])
        with tf.control_dependencies(None):  # A feed would cut any edge that led through it.
            tensor = v1.placeholder(tf.as_dtype(array.dtype), shape, name)
        self.feeds[tensor.name] = array
        return tensor

    def f(self, shape: Shape, scale: float = 1.0, dtype: Any = np.float32) -> tf.Tensor:
        """Fed normal floats."""
        return self.feed(self.normal(shape, scale, dtype))

    def u(self, shape: Shape, lo: float, hi: float, dtype: Any = np.float32) -> tf.Tensor:
        """Fed uniform floats."""
        return self.feed(self.uniform(shape, lo, hi, dtype))

    def i(self, shape: Shape, lo: int = -9, hi: int = 9, dtype: Any = np.int32) -> tf.Tensor:
        """Fed integers from lo to hi."""
        return self.feed(self.ints(shape, lo, hi, dtype))

    def full_range(self, shape: Shape, dtype: Any) -> tf.Tensor:
        """Fed integers from the whole range of dtype."""
        return self.i(shape, np.iinfo(dtype).min, np.iinfo(dtype).max, dtype)

    def b(self, shape: Shape) -> tf.Tensor:
        """Fed booleans."""
        return self.feed(self.mask(shape))

    def s(self, shape: Shape) -> tf.Tensor:
        """Fed words."""
        return self.feed(self.words(shape))

    def image(self, channels: int | None = None, lo: int = 7, hi: int = 11) -> tf.Tensor:
        """A fed NHWC batch."""
        return self.f([self.dim(1, 2), *self.shape(2, lo, hi), channels or self.dim(1, 5)])

    def w(self, shape: Shape) -> tf.Tensor:
        """Constant weights."""
        return tf.constant(self.kernel(shape), name="w")

    def fed_shape(self, tensor: tf.Tensor) -> list[int]:
        return list(self.feeds[tensor.name].shape)

    def differentiate(self, y: tf.Tensor, *xs: tf.Tensor) -> tf.Tensor:
        """Makes this a case of `tensorill gradients`, which fetches y."""
        self.gradients = {x.name: gradient.name for x, gradient in zip(xs, tf.gradients(y, xs))}
        return y

    def first(self, *targets: tf.Operation | tf.Tensor) -> None:
        """Runs each target, in order, before the fetches (`--init`)."""
        self.init += [getattr(target, "op", target).name for target in targets]


@dataclass(frozen=True)
class Case:
    """One table row. What `build` takes and returns depends on `kind`.

    graph: Builder -> Fetches. frozen: Draw -> Frozen. saved: (Draw, folder to save to) -> Feeds.
    """

    name: str
    build: Callable[..., Any]
    kind: Literal["graph", "frozen", "saved"] = "graph"
    rtol: float = 1e-4
    atol: float = 1e-5
    error: tuple[str, ...] = ()
    functional: bool = False  # Control flow as If/While ops, not as Switch/Merge.
    text: bool = False  # Write model.pbtxt.
    compressed: bool = False  # Deflate inputs.npz.
    signature: str | None = None
    writes: bool = False  # Give the run a fresh folder to write in.
    edit: Callable[[tf.compat.v1.GraphDef, Draw], None] | None = None  # Runs before writing.


@dataclass
class Suite:
    name: str
    count_nodes: bool = False
    cases: list[Case] = field(default_factory=list)

    def add(self, name: str, build: Callable[..., Any], **options: Any) -> None:
        assert all(case.name != name for case in self.cases), name
        self.cases.append(Case(name, build, **options))

    def table(self, rows: dict[str, Callable[[Builder], Fetches]], **options: Any) -> None:
        for name, build in rows.items():
            self.add(name, build, **options)

    def case(self, **options: Any) -> Callable[[Callable[..., T]], Callable[..., T]]:
        """Decorator that adds a case named after the function."""

        def register(build: Callable[..., T]) -> Callable[..., T]:
            self.add(build.__name__.strip("_").replace("_", "-"), build, **options)
            return build

        return register


# For long sums and deep models, where the order of additions shows in values near zero.
SUMS: dict[str, Any] = {"atol": 1e-4}
EXACT: dict[str, Any] = {"rtol": 0.0, "atol": 0.0}
