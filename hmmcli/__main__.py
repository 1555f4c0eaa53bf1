"""The entry point."""

import gc
import os
import sys


def main() -> None:
    # --jobs owns the cores. BLAS reads these once, when NumPy is first imported.
    for library in "OPENBLAS_NUM", "MKL_NUM", "OMP_NUM", "VECLIB_MAXIMUM":
        os.environ[f"{library}_THREADS"] = "1"
    # Plots go only to files. A notebook names its own backend to the commands that it runs, and
    # matplotlib cannot be imported where that one is not installed.
    os.environ.pop("MPLBACKEND", None)
    # Imports and readers make many objects and few cycles, so collecting often only costs time.
    gc.set_threshold(500_000)
    from hmmcli.cli import run

    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)


if __name__ == "__main__":
    main()
