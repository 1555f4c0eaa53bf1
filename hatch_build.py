"""Compiles `hmmcli/engine/loops/` into a wheel, or in place for an editable install.

The compiler is the `ziglang` wheel's clang, so the machine needs none of its own.
"""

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
SUFFIX = sysconfig.get_config_var("EXT_SUFFIX")
IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
WIDER_INSTRUCTIONS = {"x86_64_v3": [], "x86_64_v4": ["-mprefer-vector-width=512"]}
DIRECTIVES = (
    "boundscheck=False,wraparound=False,initializedcheck=False,"
    "cdivision=True,legacy_implicit_noexcept=True"
)


def target_flags() -> list[str]:
    """For any processor of this architecture; left alone, zig would build for this one."""
    machine = {"amd64": "x86_64", "arm64": "aarch64"}.get(name := platform.machine().lower(), name)
    if sys.platform == "darwin":
        return ["-target", f"{machine}-macos", "-undefined", "dynamic_lookup"]
    if sys.platform == "win32":
        library = f"python{sysconfig.get_config_var('py_version_nodot')}.lib"
        return ["-target", f"{machine}-windows-gnu", str(Path(sys.base_prefix, "libs", library))]
    is_musl = "musl" in (sysconfig.get_config_var("HOST_GNU_TYPE") or "")
    return ["-target", f"{machine}-linux-{'musl' if is_musl else 'gnu.2.17'}"]


def compile_loops(root: Path, into: Path) -> None:
    environment = os.environ | {
        f"ZIG_{scope}_CACHE_DIR": str(into / "cache") for scope in ("GLOBAL", "LOCAL")
    }

    def run(*arguments: object) -> None:
        command = [sys.executable, "-m", *map(str, arguments)]
        subprocess.run(
            command, check=True, cwd=root, env=environment, capture_output=True, text=True
        )

    def build(module: str, folder: str = "") -> None:
        (into / LOOPS / folder).mkdir(parents=True, exist_ok=True)
        run(
            *(
                "ziglang",
                "cc",
                into / f"{module}.c",
                "-o",
                into / LOOPS / folder / f"{module}{SUFFIX}",
            ),
            *(
                "-shared",
                "-fPIC",
                "-O3",
                "-s",
                "-fno-math-errno",
                "-fno-stack-protector",
                "-mllvm",
                "-unroll-runtime=false",
                "-w",
            ),
            *(["-mllvm", "-x86-cmov-converter=false"] * IS_X86),  # argmax must not branch
            "-DCYTHON_INLINE=inline __attribute__((always_inline))",
            *(f"-I{sysconfig.get_path(name)}" for name in ("include", "platinclude")),
            *target_flags(),
            f"-mcpu={folder or 'baseline'}",
            *WIDER_INSTRUCTIONS.get(folder, []),
        )

    modules = [path.stem for path in sorted((root / LOOPS).glob("[a-z]*.py"))]
    builds = [(module, "") for module in modules]
    if IS_X86:
        builds += [("recurrences", folder) for folder in WIDER_INSTRUCTIONS]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(
            pool.map(
                lambda m: run(
                    "cython", "-3", "-X", DIRECTIVES, LOOPS / f"{m}.py", "-o", into / f"{m}.c"
                ),
                modules,
            )
        )
        list(pool.map(lambda pair: build(*pair), builds))


class CompileLoops(BuildHookInterface):
    def initialize(self, version: str, build_data: dict) -> None:
        root, self._scratch = Path(self.root), Path(tempfile.mkdtemp())
        if version == "editable":  # a stale build would hide the edited source
            for stale in (root / LOOPS).rglob(f"*{SUFFIX}"):
                stale.unlink()
        try:
            compile_loops(root, self._scratch)
        except subprocess.CalledProcessError as error:
            if os.environ.get("HMMCLI_MUST_COMPILE"):
                raise RuntimeError(error.stderr) from None
            self.app.display_warning(f"hmmcli will run uncompiled:\n{error.stderr}")
            return
        for built in (self._scratch / LOOPS).rglob(f"*{SUFFIX}"):
            place = built.relative_to(self._scratch)
            if version == "editable":
                (root / place).parent.mkdir(exist_ok=True)
                shutil.copy(built, root / place)
            else:
                build_data["force_include"][str(built)] = place.as_posix()
        build_data["pure_python"], build_data["infer_tag"] = False, True

    def finalize(self, version: str, build_data: dict, artifact_path: str) -> None:
        shutil.rmtree(self._scratch)
