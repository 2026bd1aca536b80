# ruff: noqa: PLC0415 - ready() runs once the models are loaded
from django.apps import AppConfig


class ImportExportConfig(AppConfig):
    name = "agentic_site.import_export"
    label = "exchange"  # The tables' names begin with this label.

    def ready(self) -> None:
        from agentic_site.import_export import inbox, options  # noqa: F401
