"""Writes this folder's npz files with NumPy, which so supplies the tests' expected values.

Needs numpy 2.3 or later, and ml_dtypes.
"""

import io
import warnings
import zipfile
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
FOLDER = Path(__file__).parent
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
NUMBERS = ["bool", *INTEGERS, "float16", "float32", "float64", "complex64", "complex128"]


def npy(array: Array, version: tuple[int, int] = (1, 0)) -> bytes:
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def save(name: str, entries: dict[str, bytes]) -> None:
    """Writes an archive as numpy.savez_compressed does, from npy files in any form."""
    with zipfile.ZipFile(FOLDER / name, "w", zipfile.ZIP_DEFLATED) as archive:
        for key, data in entries.items():
            with archive.open(f"{key}.npy", "w", force_zip64=True) as entry:
                entry.write(data)


def forms() -> dict[str, bytes]:
    """The numbers 0 to 23 in shape (2, 3, 4), in every dtype and layout; then special forms."""
    counting = np.arange(24).reshape(2, 3, 4)
    entries = {"bfloat16/plain": npy(counting.astype(ml_dtypes.bfloat16))}
    for name, code in [*zip(NUMBERS, NUMBERS), ("string", "S2")]:
        array = counting.astype(code)
        big = array.astype(array.dtype.newbyteorder(">"))
        entries[f"{name}/plain"] = npy(array)
        entries[f"{name}/fortran"] = npy(np.asfortranarray(array), (2, 0))
        entries[f"{name}/big"] = npy(big, (3, 0))
        entries[f"{name}/big fortran"] = npy(np.asfortranarray(big))
    words = ["", "naïve", "日本語", "a\0b", "🦀"]
    special = {
        "scalar": np.array(2.5, "float32"),
        "scalar text": np.array("word"),
        "empty": np.zeros((0, 3), "int64"),
        "empty text": np.zeros((2, 0), "U4"),
        "text": np.array(words, "<U8"),
        "big text": np.array(words, ">U8"),
        "bytes": np.array([b"\xff\0\x01", b""]),
    }
    return entries | {name: npy(array) for name, array in special.items()}


def refused() -> dict[str, bytes]:
    """Files that cannot be read, as arrays of bytes, under a word that the error must have."""
    arrays: dict[str, Array] = {
        "pickled": np.array([{}, None]),
        "structured": np.zeros(2, [("x", "f4"), ("y", "i2", (2,))]),
        "datetime": np.array(["2020-01-01"], "datetime64[D]"),
        "void": np.zeros(2, "V2"),
        "f16": np.zeros(2, np.longdouble),
    }
    return {word: npy(np.frombuffer(npy(array), "uint8")) for word, array in arrays.items()}


def cast_source(name: str) -> Array:
    if name == "bool":
        return np.array([False, True])
    if name in INTEGERS:
        edges = [2**bits + step for bits in (0, 7, 8, 11, 16, 24, 31, 32, 53) for step in (-1, 1)]
        return np.array([*edges, *(-n for n in edges), 2**63 - 1, -(2**63)]).astype(name)
    # The last two lie just past a tie of float16, which a detour through float32 would miss.
    sizes = [0, 1e-7, 0.5, 0.99, 2.5, 127.9, 255.9, 300, 65519, 7e4, 2e9]
    sizes += [1 + 2**-11 + 2**-40, 2**-25 + 2**-60]
    reals = np.array([*sizes, *(-x for x in sizes)])
    reals = reals[np.isfinite(reals.astype(name))]
    return np.array(reals + 1j * reals[::-1] if "complex" in name else reals, name)


def casts() -> dict[str, bytes]:
    """A source of each dtype, and for each target the results of all sources, end to end."""
    sources = {name: cast_source(name) for name in NUMBERS}
    entries = {f"from {name}": npy(source) for name, source in sources.items()}
    for target in NUMBERS:
        results = [source.astype(target) for source in sources.values()]
        entries[f"to {target}"] = npy(np.concatenate(results))
    return entries


def printed() -> dict[str, bytes]:
    """Arrays, each followed by the text that NumPy prints for it."""
    noise = np.random.default_rng(0).normal(size=(2, 2, 11))
    arrays: list[Array] = [
        *(np.array(value) for value in (True, -3, 1.0, 0.1, np.nan)),
        np.array(0.1, "float32"),
        np.zeros((2, 0)),
        np.array([[True, False], [True, True]]),
        np.array([2**64 - 1, 0], "uint64"),
        np.arange(-40, 40, dtype="int8"),
        np.arange(1001, dtype="int16"),
        (np.arange(8 * 2 * 70) % 100).astype("uint8").reshape(8, 2, 70),
        *(noise.astype(name) for name in ("float16", "float32", "float64")),
        np.array([0.0, -0.0, 100.0]),
        np.array([1.5, np.nan, -np.inf]),
        np.array([np.nan, np.inf]),
        np.array([1e-5, 1.25, np.nan], "float32"),
        np.array([1e-100, -1 / 3, 0]),
        np.array([1e6, 2e6], "float32"),
        np.array([1e-4, 0.1], "float32"),
        np.array([1 + 2.5j, -0.25 - 10j], "complex64"),
        np.array([1e9 + 1j, complex(np.nan, np.inf)]),
    ]
    entries = {}
    for index, array in enumerate(arrays):
        entries[f"array {index}"] = npy(array)
        entries[f"text {index}"] = npy(np.array(str(array).encode()))
    return entries


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for make in (forms, refused, casts, printed):
        save(f"{make.__name__}.npz", make())
