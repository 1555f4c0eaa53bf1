"""Runs the named sections, or all of them, and prints Markdown."""

import argparse
import os
import platform
import random
import tempfile
from importlib import import_module, metadata
from pathlib import Path

from benchmarks.harness import CORES

SECTIONS = (
    "waits",
    "drawn",
    "short_calls",
    "real",
    "dense",
    "commands",
    "features",
    "scaling",
    "accuracy",
    "search",
    "inference",
    "live",
    "cluster",
)
NEED_DATA = ("waits", "real", "accuracy", "search")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("sections", nargs="*", help=", ".join(SECTIONS))
    parser.add_argument(
        "--data", type=lambda path: Path(path).resolve(), help="a folder of real files"
    )
    parser.add_argument("--release", type=os.path.abspath, help="the last release's command")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="default: fresh")
    parser.add_argument("--verbose", action="store_true", help="show every cell's time")
    options = parser.parse_args()

    packages = "numpy", "hmmlearn", "dynamax", "jax", "nltk", "pyyaml"
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in packages)
    print(f"{CORES} cores, {platform.machine()}, Python {platform.python_version()}, {versions}")
    modules = [
        import_module(f"benchmarks.{name}")
        for name in options.sections or SECTIONS
        if options.data or name not in NEED_DATA
    ]
    for module in modules:
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            module.main(options)


if __name__ == "__main__":
    main()
