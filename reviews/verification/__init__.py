"""Runs a task's checks, and judges their results."""
