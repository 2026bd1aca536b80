from django_extensions.management.jobs import HourlyJob

from agentic_site.notifications.services import prune


class Job(HourlyJob):
    help = "Deletes old notifications."

    def execute(self) -> None:
        prune()
