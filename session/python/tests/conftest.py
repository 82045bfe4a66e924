import sys
from pathlib import Path

# So that the tests in folders below find `support` too.
sys.path.insert(0, str(Path(__file__).parent))
