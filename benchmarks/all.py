"""Runs the named benchmarks, or all, each in a separate process. All take about an hour and up to 16 GB of memory.

python benchmarks/all.py [NAME ...]
"""

import subprocess
import sys
from pathlib import Path

BENCHMARK_NAMES = (
    "fit",
    "features",
    "screens",
    "interactions",
    "profiler",
    "stream",
    "read",
    "models",
    "penalized",
    "absorb",
    "selection",
    "effects",
    "checks",
    "simulate",
    "verdicts",
)

if __name__ == "__main__":
    for name in sys.argv[1:] or BENCHMARK_NAMES:
        print(f"\n## {name}", flush=True)
        subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)
