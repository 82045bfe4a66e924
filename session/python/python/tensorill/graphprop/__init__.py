"""Message passing over graphs, and graph networks that train and run.

Arguments have the names and the words of the `graphprop` command's flags.
"""

from ._graph import Graph
from ._model import Model
from ._training import train

__all__ = ["Graph", "Model", "train"]
