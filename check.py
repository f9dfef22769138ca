"""Builds motslab and runs every check, with only Python and Rust installed.

python check.py              lint, types, layers, Rust tests, and Python tests on the built wheel
python check.py --packaging  also installs from the wheel, the source and git, and packs the crate
python check.py --versions   also tries the oldest and newest supported versions; needs micromamba
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent
WORK = ROOT / "target" / "check"
#: The tests that lean on dependencies, and those that lean on the interpreter's internals.
RUNNER_TESTS = ("tests/custom", "tests/study", "tests/simulation/test_reuse.py")
DEPENDENCY_TESTS = (
    *RUNNER_TESTS,
    "tests/cli",
    "tests/contextual/test_logs.py",
    *(f"tests/test_{name}.py" for name in ("checks", "docs", "files", "formats")),
)
USER_CODE_TESTS = (*RUNNER_TESTS, "tests/contextual/test_agent.py")


def run(*command: object, cwd: Path = ROOT, **environment: str) -> None:
    print("$", *command, flush=True)
    if subprocess.call(list(map(str, command)), cwd=cwd, env=os.environ | environment):
        sys.exit("The command above failed.")


def python_in(folder: Path) -> Path:
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        run(sys.executable, "-m", "venv", folder)
    return python


def build_wheel(python: Path) -> Path:
    shutil.rmtree(WORK / "dist", ignore_errors=True)
    run(python, "-m", "pip", "install", "--quiet", "maturin")
    run(python, "-m", "maturin", "build", "--release", "--locked", "--out", WORK / "dist")
    (wheel,) = (WORK / "dist").glob("*.whl")
    run(python, "-m", "pip", "install", "--quiet", f"{wheel}[test]")
    run(python, "-m", "pip", "install", "--quiet", "--force-reinstall", "--no-deps", wheel)
    return wheel


def check(python: Path) -> None:
    run(python, "-m", "ruff", "check")
    run(python, "-m", "ruff", "format", "--check")
    run(python, "-m", "mypy")
    run(python.with_name("lint-imports"), "--no-cache", PYTHONPATH=str(ROOT / "python"))
    run(python, "-m", "mypy.stubtest", "motslab._core", "--concise", cwd=WORK)
    run(python, "-m", "mkdocs", "build", "--quiet", "--strict", "--site-dir", WORK / "site")
    run("cargo", "fmt", "--check")
    lint = ("--locked", "--all-targets", "--features", "python", "--", "-D", "warnings")
    run("cargo", "clippy", *lint, PYO3_PYTHON=str(python))
    run("cargo", "doc", "--locked", "--no-deps", RUSTDOCFLAGS="-D warnings")
    run("cargo", "test", "--locked")
    run(python, "-m", "pytest", "-q", "--numprocesses", 2)


def check_packaging(python: Path, wheel: Path) -> None:
    run(python, "-m", "maturin", "sdist", "--out", WORK / "dist")
    (source,) = (WORK / "dist").glob("*.tar.gz")
    with tempfile.TemporaryDirectory() as name:
        outside = Path(name)
        clean = python_in(outside / "venv")
        without_rust = {"PATH": str(clean.parent)}
        run(clean, "-m", "pip", "install", "--quiet", wheel, cwd=outside, **without_rust)
        run(clean.with_name("motslab"), "reproduce", "mots", cwd=outside, **without_rust)
        for origin in (source, f"git+{ROOT.as_uri()}"):
            install = ("install", "--quiet", "--force-reinstall", "--no-deps", "--no-cache-dir")
            run(clean, "-m", "pip", *install, origin, cwd=outside)
            run(clean, "-m", "motslab", "reproduce", "mots", "--runs", 4, cwd=outside)
    run("cargo", "package", "--locked", "--allow-dirty")
    for example in ("regret", "own_policy"):
        run("cargo", "run", "--locked", "--example", example)


def from_conda_forge(name: str, *packages: str) -> Path:
    """The programs of a new environment with these packages."""
    shutil.rmtree(prefix := WORK / name, ignore_errors=True)
    channel = ("--override-channels", "--channel", "conda-forge")
    run("micromamba", "create", "--quiet", "--yes", "--prefix", prefix, *channel, *packages)
    return prefix / "bin"


def check_oldest_rust(python: Path) -> None:
    version = tomllib.loads((ROOT / "Cargo.toml").read_text("utf-8"))["package"]["rust-version"]
    programs = from_conda_forge("oldest-rust", f"rust={version}")
    command = ("check", "--locked", "--features", "python", "--target-dir", WORK / "oldest-target")
    run(programs / "cargo", *command, RUSTC=str(programs / "rustc"), PYO3_PYTHON=str(python))


def check_oldest_dependencies(wheel: Path) -> None:
    """Every lower bound exactly, so that bounds which exclude each other fail."""
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    project = declared["project"]
    groups = (project["dependencies"], *project["optional-dependencies"].values())
    bounded = [need for group in groups for need in group if ">=" in need]
    pins = [need.replace(">=", "==") for need in bounded + declared["build-system"]["requires"]]
    version = project["requires-python"].removeprefix(">=")
    python = from_conda_forge("oldest-python", f"python={version}", "pip") / "python"
    run(python, "-m", "pip", "install", "--quiet", f"{wheel}[test]", *pins)
    run(python.with_name("maturin"), "sdist", "--out", WORK / "oldest-python" / "dist")
    run(python, "-m", "pytest", "-q", *DEPENDENCY_TESTS)


def check_newest_python(wheel: Path) -> None:
    python = from_conda_forge("newest-python", "python", "pip") / "python"
    run(python, "--version")
    run(python, "-m", "pip", "install", "--quiet", f"{wheel}[test]")
    run(python, "-m", "pytest", "-q", *USER_CODE_TESTS)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--packaging", action="store_true")
    parser.add_argument("--versions", action="store_true")
    options = parser.parse_args()
    python = python_in(WORK / "venv")
    wheel = build_wheel(python)
    check(python)
    if options.packaging:
        check_packaging(python, wheel)
    if options.versions:
        check_oldest_rust(python)
        check_oldest_dependencies(wheel)
        check_newest_python(wheel)
