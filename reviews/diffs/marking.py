"""A comparison with what the reviewer needs beside it."""

from reviews.diffs.comparisons import Comparison, compare
from reviews.diffs.guards import flag_guards
from tasks.models import Task


def marked_comparisons(task: Task, scope: str) -> list[Comparison]:
    comparisons = compare(task, scope)
    commands = list(task.checks.exclude(command="").values_list("command", flat=True))
    for comparison in comparisons:
        flag_guards(comparison, commands)
        viewed = dict(comparison.worktree.viewed_files.values_list("path", "version"))
        for file in comparison.files:
            file.is_viewed = viewed.get(file.name) == file.version
    return comparisons
