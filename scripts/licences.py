"""Usage: licences.py FOLDER. Puts the licences of an unpacked wheel's libraries into its .dist-info/licenses.

They come from where each library did: Arrow's wheel, a conda package or a Debian one. It names any other library.
"""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

FETCHED = Path("build-libraries")
Package = tuple[str, list[Path]]  # Its name, and its licence files.


def from_arrows_wheel(library: str) -> Package | None:
    is_its_own = (FETCHED / "pyarrow" / "pyarrow" / library).exists()
    return ("arrow", list(FETCHED.glob("pyarrow/*.dist-info/licenses/*"))) if is_its_own else None


def from_conda(library: str) -> Package | None:
    for record in FETCHED.glob("conda/conda-meta/*.json"):
        package = json.loads(record.read_text())
        if f"lib/{library}" in package["files"]:
            return package["name"], list(Path(package["extracted_package_dir"]).glob("info/licenses/*"))
    return None


def from_debian(library: str) -> Package | None:
    """Its `copyright` file refers to the common licences by name."""
    if not shutil.which("dpkg-query"):
        return None
    owner = subprocess.run(["dpkg-query", "-S", f"*/{library}"], capture_output=True, text=True, check=False).stdout
    name = owner.partition(":")[0]
    terms = Path("/usr/share/doc", name, "copyright")
    if not terms.exists():
        return None
    common = Path("/usr/share/common-licenses").glob("*")
    return name, [terms, *(file for file in common if f"common-licenses/{file.name}".encode() in terms.read_bytes())]


def main() -> None:
    root = Path(sys.argv[1])
    licences = next(root.glob("*.dist-info")) / "licenses"
    for path in root.rglob("lib*.so*"):
        library = re.sub(r"-[0-9a-f]{8}\.", ".", path.name)  # auditwheel has added a hash
        name, files = from_arrows_wheel(library) or from_conda(library) or from_debian(library) or (library, [])
        if not files:
            print(f"The wheel lacks the licence of {library}, which was not found.", file=sys.stderr)
        for file in files:
            (licences / name).mkdir(parents=True, exist_ok=True)
            if file.is_dir():
                shutil.copytree(file, licences / name / file.name, dirs_exist_ok=True)
            else:
                shutil.copy(file, licences / name)


if __name__ == "__main__":
    main()
