"""Running a task's checks, and judging their results."""
