import sys

from collarkit.cli.main import main

sys.exit(main())
