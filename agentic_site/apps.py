# ruff: noqa: PLC0415 - ready() runs once the models are loaded
from django.apps import AppConfig


class SiteConfig(AppConfig):
    name = "agentic_site"

    def ready(self) -> None:
        from agentic_site.themes import options  # noqa: F401
        from tasks.lib import language  # noqa: F401
