from django_extensions.management.jobs import HourlyJob

from tasks.services.timeline import prune_operations


class Job(HourlyJob):
    help = "Deletes the old entries of the request log."

    def execute(self) -> None:
        prune_operations()
