# ruff: noqa: PLC0415 - ready() runs once the models are loaded
from django.apps import AppConfig


class ImportExportConfig(AppConfig):
    name = "agentic_site.import_export"
    label = "exchange"  # It is in the names of its tables.

    def ready(self) -> None:
        from agentic_site.import_export import inbox, options  # noqa: F401
