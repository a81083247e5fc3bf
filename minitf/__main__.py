"""`python -m minitf` is the `minitf` command."""

import sys

from .cli import main

sys.exit(main())
