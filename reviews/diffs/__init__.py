"""Comparing a task's work with its base, and showing the difference."""
