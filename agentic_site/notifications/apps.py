# ruff: noqa: PLC0415 - ready() runs once the models are loaded
from django.apps import AppConfig


class NotificationsConfig(AppConfig):
    name = "agentic_site.notifications"

    def ready(self) -> None:
        from agentic_site.notifications import inbox  # noqa: F401
        from agentic_site.notifications.models import Channel
        from agents.runs.known_secrets import STORED

        STORED.append(lambda: Channel._base_manager.values_list("url", flat=True))
