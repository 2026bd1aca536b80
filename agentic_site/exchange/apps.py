from django.apps import AppConfig


class ExchangeConfig(AppConfig):
    name = "agentic_site.exchange"

    def ready(self) -> None:
        from agentic_site.exchange import inbox, options  # noqa: F401
