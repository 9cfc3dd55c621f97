"""Usage: tidy.py BUILD FILE... Runs clang-tidy on each file that has changed since it last passed.

The static analyser takes minutes over the whole project. So a file that passes leaves a stamp in the user's cache,
named by a hash of all that the verdict depends on: the tool, its settings, the flags, the file and its headers.
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TIDY = "clang-tidy-14"
STAMPS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gpucomp-tidy"


def compile_commands(build: Path) -> dict[Path, list[list[str]]]:
    """Gives the commands that compile each file, less the options that name outputs."""
    commands: dict[Path, list[list[str]]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        commands.setdefault((build / entry["file"]).resolve(), []).append([*words[: words.index("-MD")], entry["file"]])
    return commands


def stamp_of(build: Path, commands: list[list[str]], settings: bytes) -> Path:
    digest = hashlib.sha256(settings)
    for command in commands:
        digest.update(shlex.join(command).replace(str(Path.cwd()), "").encode())
        rule = subprocess.check_output([*command, "-M"], cwd=build, text=True)
        for path in shlex.split(rule.replace("\\\n", ""))[1:]:
            digest.update((build / path).read_bytes())
    return STAMPS / digest.hexdigest()


def passes(build: Path, file: str, commands: list[list[str]], settings: bytes) -> bool:
    """A file that this build does not compile has no commands, and is checked every time."""
    stamp = stamp_of(build, commands, settings) if commands else None
    if stamp and stamp.exists():
        return True
    result = subprocess.run([TIDY, "-p", build, "--quiet", file], capture_output=True, text=True, check=False)
    if result.returncode:
        print(result.stdout + result.stderr, flush=True)
    elif stamp:
        stamp.touch()
    return result.returncode == 0


def main() -> int:
    build = Path(sys.argv[1])
    commands = compile_commands(build)
    settings = subprocess.check_output([TIDY, "--version"]) + Path(".clang-tidy").read_bytes()
    STAMPS.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = [
            pool.submit(passes, build, file, commands.get(Path(file).resolve(), []), settings) for file in sys.argv[2:]
        ]
    return 0 if all(verdict.result() for verdict in verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
