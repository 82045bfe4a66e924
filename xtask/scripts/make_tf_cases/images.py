"""Image files, written by Pillow, and boxes drawn on images. Pixels must be exact."""

import base64
import io
import struct
import zlib
from typing import Any

import numpy as np
import tensorflow as tf
from PIL import Image

from .build import EXACT, Builder, Fetches, Suite, op

suite = Suite("images")


def pixels(g: Builder, channels: int = 3, height: int = 19, width: int = 27) -> np.ndarray:
    """Slopes with some noise."""
    y, x = np.mgrid[:height, :width]
    planes = [g.dim(2, 9) * x + g.dim(2, 9) * y + g.ints(x.shape, 0, 25) for _ in range(channels)]
    return np.stack(planes, -1).astype(np.uint8)


def saved(g: Builder, kind: str, mode: str = "RGB", **options: Any) -> bytes:
    image, file = Image.fromarray(pixels(g, 4)), io.BytesIO()
    if mode == "P":
        image = image.convert("RGB").quantize(2 ** options.get("bits", 6))
    image.convert(mode).save(file, kind, **options)
    return file.getvalue()


def fed(g: Builder, file: bytes) -> tf.Tensor:
    """By way of base 64, as NumPy would drop the zero bytes at its end."""
    return op.DecodeBase64(g.feed(np.array(base64.urlsafe_b64encode(file))))


def file(g: Builder, kind: str, mode: str = "RGB", **options: Any) -> tf.Tensor:
    return fed(g, saved(g, kind, mode, **options))


def with_chunk(png: bytes, name: bytes, data: bytes) -> bytes:
    chunk = struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))
    return png[:33] + chunk + png[33:]


def animation(g: Builder) -> tf.Tensor:
    """Pillow stores only the part of a frame that has changed."""
    frames = [pixels(g) // 64 * 64]
    for start in (3, 9):
        frames.append(frames[-1].copy())
        frames[-1][start : start + 5, 4:20:3] = 255
    first, *rest = map(Image.fromarray, frames)
    first.save(gif := io.BytesIO(), "GIF", save_all=True, append_images=rest)
    return fed(g, gif.getvalue())


def jpegs(g: Builder) -> list[tf.Tensor]:
    ways: list[dict[str, Any]] = [{"subsampling": n} for n in range(3)]
    return [file(g, "JPEG", **way) for way in [*ways, {"progressive": True}, {"mode": "L"}]]


@suite.case(**EXACT)
def png_kinds(g: Builder) -> Fetches:
    files = [file(g, "PNG", mode) for mode in ("1", "L", "LA", "RGB", "RGBA", "P")] + [
        file(g, "PNG", "P", bits=2),
        file(g, "PNG", "P", transparency=3),
        file(g, "PNG", "L", transparency=40),
        fed(g, with_chunk(saved(g, "PNG"), b"gAMA", struct.pack(">I", 45455))),
        fed(g, with_chunk(saved(g, "PNG"), b"sRGB", b"\0")),
    ]
    return [op.DecodePng(png, channels)[:6] for png in files for channels in (0, 1, 3, 4)]


suite.table(
    {
        "jpeg": lambda g: [
            op.DecodeJpeg(jpeg, **way)
            for jpeg in jpegs(g)
            for way in (
                {},
                {"dct_method": "INTEGER_ACCURATE", "channels": 3},
                {"channels": 1},
                {"fancy_upscaling": False},
                {"ratio": 2},
                {"ratio": 4},
                {"ratio": 8},
            )
        ],
        "jpeg-parts": lambda g: [
            op.DecodeAndCropJpeg(jpeg := file(g, "JPEG", subsampling=0), g.feed([3, 5, 9, 11])),
            op.DecodeAndCropJpeg(halved := file(g, "JPEG"), [2, 18, 9, 4]),
            op.DecodeAndCropJpeg(halved, [1, 3, 5, 7], ratio=2),
            op.ExtractJpegShape(jpeg, tf.int64),
            op.DecodeJpeg(cmyk := file(g, "JPEG", "CMYK")),
            op.ExtractJpegShape(cmyk),
        ],
        "jpeg-cut-short": lambda g: op.DecodeJpeg(
            fed(g, saved(g, "JPEG", "L", quality=95)[:-40]), try_recover_truncated=True
        )[:8],
        "png-depths": lambda g: [
            decoded
            for png in (op.EncodePng(g.full_range([5, 4, 3], np.uint16)), file(g, "PNG"))
            for decoded in (
                op.DecodePng(png),
                op.DecodePng(png, 1, tf.uint16),
                op.DecodePng(png, 4, tf.uint16),
                op.DecodeImage(png, 3, tf.float32),
            )
        ],
        "gif": lambda g: [
            op.DecodeGif(gif := animation(g)),
            op.DecodeImage(gif, expand_animations=False),
            op.DecodeImage(still := file(g, "GIF", "P", interlace=True, transparency=2)),
            op.DecodePng(still),
            op.DecodeGif(file(g, "PNG", "L")),
        ],
        "bmp": lambda g: [
            op.DecodeBmp(bmp, channels)
            for mode in ("L", "RGB", "RGBA")
            for bmp in [file(g, "BMP", mode)]
            for channels in (0, 3, 4)
        ],
        "any": lambda g: [
            op.DecodeImage(image, 3, dtype)[:4]
            for kind in ("BMP", "GIF", "JPEG", "PNG")
            for image in [file(g, kind)]
            for dtype in (tf.uint8, tf.uint16, tf.float32)
        ],
        # Two deflaters need not agree, so TensorFlow's bytes are not asked for.
        "encode-png": lambda g: [
            *[
                op.DecodePng(op.EncodePng(g.feed(pixels(g, channels, 6, 7)), level))
                for channels, level in ((1, 0), (2, -1), (3, 9), (4, 1))
            ],
            op.DecodePng(op.EncodePng(g.full_range([2, 3, 4, 5, 3], np.uint8))[1, 2]),
        ],
        "encode-jpeg": lambda g: [
            op.EncodeJpeg(image := g.feed(pixels(g))),
            op.EncodeJpeg(g.feed(pixels(g, 1)), "grayscale", 0),
            op.EncodeJpeg(
                image, "rgb", 60, chroma_downsampling=False, density_unit="cm", x_density=7
            ),
            op.EncodeJpeg(image, progressive=True),
            op.EncodeJpeg(image, optimize_size=True, xmp_metadata="<x/>"),
            op.EncodeJpegVariableQuality(image, g.feed(30)),
        ],
        "boxes": lambda g: (
            [
                op.DrawBoundingBoxes(g.f([2, 9, 8, depth]), boxes)
                for boxes in [
                    g.feed(np.sort(g.uniform([2, 12, 2, 2], -0.4, 1.4), 2).reshape(2, 12, 4))
                ]
                for depth in (1, 3, 4)
            ]
            + [op.DrawBoundingBoxesV2(g.f([1, 9, 8, 3]), g.u([1, 9, 4], 0, 1), g.f([2, 4]))]
        ),
    },
    **EXACT,
)

for name, words, build in [
    ("no-image", ("no JPEG, PNG, GIF or BMP",), lambda g: op.DecodeImage(fed(g, b"words"))),
    ("short-jpeg", ("JPEG",), lambda g: op.DecodeJpeg(fed(g, saved(g, "JPEG", quality=95)[:-200]))),
    ("short-png", ("PNG",), lambda g: op.DecodePng(fed(g, saved(g, "PNG")[:-200]))),
    ("animated-png", ("one frame",), lambda g: op.DecodePng(animation(g))),
    ("crop-outside", ("window",), lambda g: op.DecodeAndCropJpeg(file(g, "JPEG"), [9, 0, 11, 1])),
]:
    suite.add(name, build, error=words)
