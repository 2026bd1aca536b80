"""Marks the files of a comparison that have been viewed, or that bear on a check."""

from reviews.diffs.comparisons import Comparison, compare
from reviews.diffs.guards import flag_guards
from tasks.models import Check, Task


def marked_comparisons(task: Task, scope: str) -> list[Comparison]:
    return [marked(each) for each in compare(task, scope)]


def marked(comparison: Comparison) -> Comparison:
    commands = Check.objects.filter(task=comparison.worktree.task_id).exclude(command="")
    flag_guards(comparison, list(commands.values_list("command", flat=True)))
    viewed = dict(comparison.worktree.viewed_files.values_list("path", "version"))
    for file in comparison.files:
        file.is_viewed = viewed.get(file.name) == file.version
    return comparison
