"""Writes graphpass/tensorflow/src/op_table/ops.tsv from the installed TensorFlow's op registry.

Run it from the root of the workspace, with a Python that has TensorFlow. The table's format is
described in the module that reads it, graphpass/tensorflow/src/op_table.rs.
"""

import re
from pathlib import Path
from typing import Any

import tensorflow as tf
from google.protobuf import text_format
from tensorflow.core.framework import op_def_pb2, types_pb2
from tensorflow.python.client import pywrap_tf_session as c_api

TABLE = Path("graphpass/tensorflow/src/op_table/ops.tsv")

# Input pipelines, accelerators and clusters have no place in the graphs that we run. A file
# that holds such an op still loads, and a SavedModel brings the definitions of its own ops.
LEFT_OUT = re.compile(
    r"Dataset|Iterator|TPU|Tpu|Xla|XLA|BoostedTrees|Collective|Nccl"
    r"|Cudnn|Accumulator|Barrier|Stage|Summary|Reader|Infeed|Outfeed|Debug[INGF]|Mkl|Sdca|DTensor"
    r"|Experimental|Risc|Dedup|Minibatch|Rpc|Anonymous.*(Cache|Generator)|^(Ordered)?Map[A-CE-Z]"
)

# No Python function makes these, but a graph that Grappler has optimised holds them.
FUSED = {"_FusedConv2D", "_FusedConv3D", "_FusedDepthwiseConv2dNative", "_FusedMatMul"}


def registered_ops() -> list[Any]:
    buffer = c_api.TF_GetAllOpList()
    return list(op_def_pb2.OpList.FromString(c_api.TF_GetBuffer(buffer)).op)


def argument(arg: Any) -> str:
    if arg.type_list_attr:
        dtype = f"[{arg.type_list_attr}]"
    else:
        dtype = arg.type_attr or types_pb2.DataType.Name(arg.type)
    count = f"{arg.number_attr}*" if arg.number_attr else ""
    return f"{arg.name}:{'&' if arg.is_ref else ''}{count}{dtype}"


def attribute(attr: Any) -> str:
    if not attr.HasField("default_value"):
        return f"{attr.name}:{attr.type}"
    default = text_format.MessageToString(
        attr.default_value, as_one_line=True, use_short_repeated_primitives=True
    )
    return f"{attr.name}:{attr.type}={default}"


def row(op: Any) -> str:
    columns = [
        op.name,
        "stateful" if op.is_stateful else "",
        " ".join(map(argument, op.input_arg)),
        " ".join(map(argument, op.output_arg)),
        *map(attribute, op.attr),
    ]
    return "\t".join(columns)


def limits(op: Any) -> list[str]:
    found = []
    for attr in op.attr:
        allowed = attr.allowed_values.list
        if choices := [*map(str, sorted(set(allowed.type))), *map(bytes.decode, allowed.s)]:
            found.append(f"{attr.name}={','.join(choices)}")
        if attr.has_minimum and (attr.minimum or attr.type == "int"):
            found.append(f"{attr.name}>{attr.minimum}")
    return found


def write_allowed(ops: list[Any]) -> None:
    """The format is described in graphpass/tensorflow/src/op/allowed.rs."""
    names = {line.split("\t")[0] for line in TABLE.read_text().splitlines()}
    rows = ["\t".join([op.name, *limits(op)]) for op in ops if op.name in names and limits(op)]
    TABLE.with_name("allowed.tsv").write_text("\n".join(rows) + "\n")


def main() -> None:
    ops = sorted(registered_ops(), key=lambda op: op.name)
    public = [op for op in ops if hasattr(tf.raw_ops, op.name) or op.name in FUSED]
    rows = [row(op) for op in public if not LEFT_OUT.search(op.name)]
    TABLE.write_text("\n".join(rows) + "\n")
    write_allowed(ops)
    print(f"wrote {len(rows)} ops of TensorFlow {tf.__version__} to {TABLE}")


if __name__ == "__main__":
    main()
