from django.apps import AppConfig


class NotificationsConfig(AppConfig):
    name = "agentic_site.notifications"

    def ready(self) -> None:
        from agentic_site.notifications import inbox  # noqa: F401
