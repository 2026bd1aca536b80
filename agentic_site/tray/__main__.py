"""The tray as a child of `agentic serve`."""

from agentic_site.server.lifeline import die_with_supervisor
from agentic_site.tray import main

die_with_supervisor()
main()
