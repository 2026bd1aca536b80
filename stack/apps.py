from django.apps import AppConfig


class StackConfig(AppConfig):
    name = "stack"

    def ready(self) -> None:
        from stack import receivers  # noqa: F401, PLC0415 - they need the models
