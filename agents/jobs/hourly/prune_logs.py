from django_extensions.management.jobs import HourlyJob

from agents.processes.services import prune
from agents.schedules.services import prune_history


class Job(HourlyJob):
    help = "Deletes the old runs of schedules, and old processes and logs."

    def execute(self) -> None:
        prune_history()
        prune()
