"""The entry point of `python -m ridgeci_app`, which is equivalent to the `ridgeci` command."""

import sys

from ridgeci_app.cli import main

if __name__ == "__main__":
    sys.exit(main())
