import sys
from pathlib import Path

# The benchmarks are not installed with the package.
sys.path.insert(0, str(Path(__file__).parents[2]))
