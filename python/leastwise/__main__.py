"""`python -m leastwise`: check, time and switch. See `--help`."""

import sys

from ._switch.commands import main

if __name__ == "__main__":
    # Nothing may follow this, since a script that it runs replaces this module's names.
    main(sys.argv[1:])
