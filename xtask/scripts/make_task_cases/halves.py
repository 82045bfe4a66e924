"""A norm as ONNX Runtime's converter to f16 leaves it, on the large values of a language model."""

import numpy as np
import onnx
import onnx.parser
import onnxruntime

from .common import Family

NORM = """
<ir_version: 8, opset_import: ["": 17]>
norm (float16[2, 3] x, int64[2] positions) => (float16[2, 3] y, float16[2] angles, float[2] z) {
    wide = Cast<to = 1>(x)
    squares = Mul(wide, wide)
    mean = ReduceMean<axes = [1]>(squares)
    narrow_mean = Cast<to = 10>(mean)
    root = Sqrt(narrow_mean)
    y = Div(x, root)
    narrow_positions = Cast<to = 10>(positions)
    angles = Sin(narrow_positions)
    sums = ReduceSumSquare<axes = [1], keepdims = 0>(wide)
    roots = Sqrt(sums)
    rounded = Cast<to = 10>(roots)
    back = Cast<to = 1>(rounded)
    cosines = Cos(rounded)
    wide_cosines = Cast<to = 1>(cosines)
    z = Mul(back, wide_cosines)
}
"""


def write(family: Family) -> None:
    args = ["run", "model.onnx", "--inputs", "inputs.npz", "--output", "{out}"]
    case = {"args": args, "expected": "expected.npz", "rtol": 2e-3, "atol": 1e-3}
    family.save("run-f16-norm/case.json", case)
    folder = family.folder / "run-f16-norm"
    onnx.save(onnx.parser.parse_model(NORM), folder / "model.onnx")
    x, positions = np.array([[24_000, -900, 3], [1, 2, 3]], np.float16), np.array([7, 2049])
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    y, angles, z = session.run(None, {"x": x, "positions": positions})
    np.savez(folder / "inputs.npz", x=x, positions=positions)
    np.savez(folder / "expected.npz", y=y, angles=angles, z=z)
