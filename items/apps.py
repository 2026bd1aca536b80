from django.apps import AppConfig


class ItemsConfig(AppConfig):
    name = "items"

    def ready(self) -> None:
        from items import inbox, options, receivers, search  # noqa: F401, PLC0415 - they need the models
