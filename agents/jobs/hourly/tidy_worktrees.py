from django_extensions.management.jobs import HourlyJob

from agents.worktrees.services import tidy_up


class Job(HourlyJob):
    help = "Finishes removals that were cut off, and empties the trash."

    def execute(self) -> None:
        tidy_up()
