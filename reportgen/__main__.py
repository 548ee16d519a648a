import os
import sys

# `python -m` puts the working folder first on the path, where a checkout's pandas.py would run.
_PARENT = os.path.dirname(os.path.dirname(__file__))  # noqa: PTH120
if not sys.flags.safe_path and sys.path[0] != _PARENT:
    del sys.path[0]

from reportgen.cli import main  # noqa: E402

main()
