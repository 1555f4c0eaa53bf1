"""Compiles `hmmcli/engine/loops/` into a wheel, or in place for an editable install.

The compiler is the `ziglang` wheel's clang, so the machine needs none of its own. If it fails,
the install goes on uncompiled, and keeps the compiler's words for `hmmcli --version`.
"""

import ast
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

LOOPS = Path("hmmcli/engine/loops")
PACKAGE = ".".join(LOOPS.parts)
# The compiler inlines only within a file, so these modules are joined into the one EXTENSION.
# Each comes after those that it imports, and no two may define the same name.
MODULES = [
    "c_types",
    "semiring",
    "tiles",
    "packing",
    "trellis",
    "step",
    "scaling",
    "underflow",
    "forward",
    "backward",
    "expected_counts",
    "predecessors",
    "viterbi",
    "k_best",
    "sampling",
    "filtering",
    "lexicon",
]
EXTENSION = "recurrences"
FAILURE_RECORD = "build_failure.txt"  # in LOOPS, whose `__init__.py` reads it
EXTENSION_SUFFIX = sysconfig.get_config_var("EXT_SUFFIX")

# Left alone, zig builds for this machine's system, or for a macOS of its own choosing.
OLDEST_GLIBC = "2.17"  # that of manylinux2014
OLDEST_MACOS = "11.0"  # the first on Apple's processors; pyproject.toml tags wheels with it

BASELINE = "baseline"  # zig's name for what every processor of the architecture can run
# On x86-64, the extension is built once more for each of these, in a folder of that name.
WIDER_INSTRUCTION_SETS = {
    "x86_64_v3": [],
    "x86_64_v4": ["-mprefer-vector-width=512"],  # clang would use half of each register
}

CYTHON_DIRECTIVES = [
    "boundscheck=False",  # the engine validates what it hands to the loops
    "wraparound=False",  # no index is negative
    "initializedcheck=False",  # every array is set before it is read
    "cdivision=True",  # no test for zero before each division
    "legacy_implicit_noexcept=True",  # no test for an exception after each call
]
COMPILER_FLAGS = [
    "-shared",
    "-fPIC",
    "-O3",
    "-s",  # no debugging symbols, for a smaller wheel
    "-w",  # nobody can act on warnings about generated C, and they would bury an error
    "-fno-math-errno",  # nothing reads errno, and setting it hinders vectorising
    "-fno-stack-protector",  # no guard around the step's small arrays of sums
    *("-mllvm", "-unroll-runtime=false"),  # most loops are too short to repay unrolling
    "-DCYTHON_INLINE=inline __attribute__((always_inline))",  # a step for each width of strip
]
X86_FLAGS = ["-mllvm", "-x86-cmov-converter=false"]  # argmax must not branch


class BuildFailed(Exception):
    """Its text is what Cython or the compiler said."""


def joined_source(folder: Path) -> str:
    sources = [(folder / f"{module}.py").read_text(encoding="utf-8") for module in MODULES]
    return "\n".join(map(without_sibling_imports, sources))


def without_sibling_imports(source: str) -> str:
    lines = source.split("\n")
    for statement in reversed(ast.parse(source).body):
        if isinstance(statement, ast.ImportFrom) and statement.module.startswith(PACKAGE):
            del lines[statement.lineno - 1 : statement.end_lineno]
    return "\n".join(lines)


def architecture() -> str:
    """As zig spells it."""
    name = platform.machine().lower()
    return {"amd64": "x86_64", "arm64": "aarch64"}.get(name, name)


def target_flags() -> list[str]:
    if sys.platform == "darwin":
        target = f"{architecture()}-macos.{OLDEST_MACOS}"
        return ["-target", target, "-undefined", "dynamic_lookup"]  # Python's symbols, at import
    if sys.platform == "win32":
        library = f"python{sysconfig.get_config_var('py_version_nodot')}.lib"
        target = f"{architecture()}-windows-gnu"
        return ["-target", target, str(Path(sys.base_prefix, "libs", library))]
    is_musl = "musl" in (sysconfig.get_config_var("HOST_GNU_TYPE") or "")
    c_library = "musl" if is_musl else f"gnu.{OLDEST_GLIBC}"
    return ["-target", f"{architecture()}-linux-{c_library}"]


def header_flags() -> list[str]:
    flags = [f"-I{sysconfig.get_path(name)}" for name in ("include", "platinclude")]
    if sys.platform == "linux":
        # Debian's pyconfig.h includes another from under here, where zig does not look once it
        # has a target. It is searched last, so that the C library's headers stay the target's.
        flags += ["-idirafter", "/usr/include"]
    return flags


def processor_flags(instruction_set: str) -> list[str]:
    flags = [f"-mcpu={instruction_set}", *WIDER_INSTRUCTION_SETS.get(instruction_set, [])]
    if architecture() == "x86_64":
        flags += X86_FLAGS
    return flags


class Build:
    """Makes the extensions under `output`, laid out as they will be in LOOPS."""

    def __init__(self, root: Path, scratch: Path) -> None:
        self._root, self._scratch = root, scratch
        self._c_file = scratch / f"{EXTENSION}.c"
        self.output = scratch / "output"

    def compile_all(self) -> None:
        instruction_sets = [BASELINE]
        if architecture() == "x86_64":
            instruction_sets += WIDER_INSTRUCTION_SETS
        self.translate()
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(self.compile, instruction_sets))

    def translate(self) -> None:
        source = self._scratch / f"{EXTENSION}.py"
        source.write_text(joined_source(self._root / LOOPS), encoding="utf-8")
        options = [
            "-3",
            "-X",
            ",".join(CYTHON_DIRECTIVES),
            "--module-name",
            f"{PACKAGE}.{EXTENSION}",
        ]
        self._run("cython", *options, source, "-o", self._c_file)

    def compile(self, instruction_set: str) -> None:
        folder = self.output if instruction_set == BASELINE else self.output / instruction_set
        folder.mkdir(parents=True, exist_ok=True)
        extension = folder / f"{EXTENSION}{EXTENSION_SUFFIX}"
        flags = COMPILER_FLAGS + header_flags() + target_flags() + processor_flags(instruction_set)
        self._run("ziglang", "cc", self._c_file, "-o", extension, *flags)

    def _run(self, tool: str, *arguments: str | Path) -> None:
        # zig's own cache is in the home folder, and is never emptied.
        cache = str(self._scratch / "cache")
        done = subprocess.run(
            [sys.executable, "-m", tool, *arguments],
            cwd=self._root,
            env=os.environ | {"ZIG_GLOBAL_CACHE_DIR": cache, "ZIG_LOCAL_CACHE_DIR": cache},
            capture_output=True,
            text=True,
            errors="replace",
        )
        if done.returncode != 0:
            raise BuildFailed(f"{tool} exited with status {done.returncode}\n{done.stderr}".strip())


class CompileLoops(BuildHookInterface):
    def initialize(self, version: str, build_data: dict) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        build = Build(Path(self.root), Path(self._scratch.name))
        try:
            build.compile_all()
        except BuildFailed as failure:
            if os.environ.get("HMMCLI_MUST_COMPILE"):
                raise
            self.app.display_warning(f"hmmcli will run uncompiled: {failure}")
            products = self._record(failure)
        else:
            products = build.output
            build_data["pure_python"], build_data["infer_tag"] = False, True

        if version == "editable":
            self._put_beside_source(products)
        else:
            # File by file, since a whole folder would take the place of the source's.
            for file in filter(Path.is_file, products.rglob("*")):
                place = LOOPS / file.relative_to(products)
                build_data["force_include"][str(file)] = place.as_posix()

    def finalize(self, version: str, build_data: dict, artifact_path: str) -> None:
        self._scratch.cleanup()

    def _record(self, failure: BuildFailed) -> Path:
        """A folder with the record alone: half a build is not installed."""
        folder = Path(self._scratch.name, "failed")
        folder.mkdir()
        (folder / FAILURE_RECORD).write_text(f"{failure}\n", encoding="utf-8")
        return folder

    def _put_beside_source(self, products: Path) -> None:
        loops = Path(self.root) / LOOPS
        for stale in list(loops.rglob(f"*{EXTENSION_SUFFIX}")):  # it would hide the edited source
            stale.unlink()
        (loops / FAILURE_RECORD).unlink(missing_ok=True)
        shutil.copytree(products, loops, dirs_exist_ok=True)
