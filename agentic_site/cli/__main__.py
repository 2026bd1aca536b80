import sys

from agentic_site.cli import main

sys.exit(main())
