"""Starts Python again, with `import onnxruntime` giving Tensorill's module."""

import os
import subprocess
import sys

from ._install import install

USAGE = "usage: python -m tensorill.onnxruntime (SCRIPT | -m MODULE | -c CODE) [ARG...]"


def main(arguments: list[str]) -> int:
    if not arguments or arguments[0] in ("-h", "--help"):
        print(USAGE, file=sys.stdout if arguments else sys.stderr)
        return 0 if arguments else 2
    if sys.flags.ignore_environment:
        print("error: the launcher needs PYTHONPATH, which -E and -I turn off", file=sys.stderr)
        return 2
    install()
    own = sys.orig_argv[1 : -len(arguments)]
    flags = own[:-2] if own[-2:-1] == ["-m"] else []
    command = [sys.executable, *flags, *arguments]
    if os.name == "nt":  # There, `execv` would end this process before the script.
        return subprocess.call(command)
    os.execv(sys.executable, command)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
