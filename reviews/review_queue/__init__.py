"""Reviewing other people's pull requests: the queue, the scan, findings to share, and feedback to decide on."""
