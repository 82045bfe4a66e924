"""Print what the fuzzer needs to know of ONNX's ops, as xtask/fuzz/onnx_ops.tsv holds it.

Runs in the environment of requirements-models.txt. A line is one version of an op: its name, the
version, the least and most inputs, the least and most outputs, and each attribute as `name:kind`,
with a final `=` if it may be left out.
"""

import onnx.defs

MOST_LISTED = 4


def counts(least: int, most: int) -> str:
    return f"{least} {most if most < 100 else least + MOST_LISTED}"


def row(schema: onnx.defs.OpSchema) -> str:
    attributes = []
    for name, attribute in sorted(schema.attributes.items()):
        kind = attribute.type.name.lower()
        kind = f"list({kind[:-1]})" if kind.endswith("s") else kind
        attributes.append(f"{name}:{kind}{'' if attribute.required else '='}")
    name = f"{schema.domain}.{schema.name}".lstrip(".")
    inputs = counts(schema.min_input, schema.max_input)
    outputs = counts(schema.min_output, schema.max_output)
    return "\t".join([name, str(schema.since_version), inputs, outputs, *attributes])


if __name__ == "__main__":
    print(*sorted(map(row, onnx.defs.get_all_schemas_with_history())), sep="\n")
