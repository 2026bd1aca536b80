from django_extensions.management.jobs import HourlyJob

from agentic_site.import_export.imports.services import remove_old_uploads


class Job(HourlyJob):
    help = "Deletes the files that were uploaded for an import over a day ago."

    def execute(self) -> None:
        remove_old_uploads()
