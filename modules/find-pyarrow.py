"""Usage: find-pyarrow.py FOLDER. Prints the include folder and the two libraries of Arrow's wheel, if it is new enough.

It looks in FOLDER, and then among this Python's packages, where pip puts it while it builds ours.
"""

import sys
from pathlib import Path

OLDEST = 2500  # Version 25, as the libraries' names give it.

for folder in sys.argv[1:] + sys.path:
    package = Path(folder) / "pyarrow"
    libraries = [*package.glob("libarrow.so.????"), *package.glob("libparquet.so.????")]
    if len(libraries) == 2 and int(libraries[0].suffix[1:]) >= OLDEST:
        print(package / "include", *libraries, sep="\n")
        break
