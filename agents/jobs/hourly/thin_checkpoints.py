from django_extensions.management.jobs import HourlyJob

from agents.worktrees.checkpoints.retention import tidy_up


class Job(HourlyJob):
    help = "Thins the checkpoints of closed tasks, and deletes content that none has."

    def execute(self) -> None:
        tidy_up()
