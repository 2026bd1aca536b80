"""Working through a backlog unattended."""
