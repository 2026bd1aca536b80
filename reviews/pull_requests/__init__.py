"""Proposes a task's work as a pull request, and follows that until it is merged."""
