"""`python -m leastwise`: check, time and switch. See `--help`."""

import sys

from ._switch.commands import main

if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
