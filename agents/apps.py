from django.apps import AppConfig


class AgentsConfig(AppConfig):
    name = "agents"

    def ready(self) -> None:
        from agents import inbox, merging, options, receivers, search  # noqa: F401
        from agents.context import services  # noqa: F401
        from agents.monitor import receivers as of_monitor  # noqa: F401
        from agents.plans import running  # noqa: F401
        from agents.sandbox import receivers as of_sandbox  # noqa: F401
        from agents.workflows import receivers as of_workflows  # noqa: F401
