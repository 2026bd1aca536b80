from django_extensions.management.jobs import HourlyJob

from agents.toolchains.caches import tidy_up


class Job(HourlyJob):
    help = "Deletes the package caches that no worktree uses."

    def execute(self) -> None:
        tidy_up()
