"""Write the family of cases for `generate`, `transcribe`, `embed` and `rerank`.

Usage: python -m make_task_cases ../../target/cases/tasks, in the environment of
requirements-tasks.txt. Models that are already there are not exported again.
"""

import sys
from pathlib import Path

from . import halves, speech, text, vectors
from .common import Family

family = Family(Path(sys.argv[1]))
for part in (text, speech, vectors, halves):
    part.write(family)
