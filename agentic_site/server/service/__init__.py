"""`agentic service`: the app or a worker as a user's service, under systemd or launchd."""
