from django_extensions.management.jobs import HourlyJob

from agents.runs.search import index_ended_runs


class Job(HourlyJob):
    help = "Adds the ended runs that it lacks to the search index."

    def execute(self) -> None:
        index_ended_runs()
