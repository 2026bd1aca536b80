"""The tray as a child of `agentic serve`."""

from agentic_site.client.tray import main
from agentic_site.config.lifeline import die_with_supervisor

die_with_supervisor()
main()
