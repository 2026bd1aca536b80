from tasks.lib.features import FeaturesConfig


class AgentsConfig(FeaturesConfig):
    default = True
    name = "agents"
    features = (
        "job_queue",
        "processes",
        "harnesses",
        "worktrees",
        "runs",
        "runs.sessions",
        "runs.usage",
        "runs.live",
        "confinement",
        "rules",
        "hosts",
        "monitor",
        "context",
        "workflows",
        "workflows.extensions",
        "plans",
        "terminals",
        "handoff",
        "schedules",
        "autopilot",
        "execution",
    )

    def ready(self) -> None:
        from agents import options, receivers  # noqa: F401, PLC0415 - needs the apps
        from agents.runs import merge  # noqa: F401, PLC0415 - needs the apps

        super().ready()
        from agents.context import services  # noqa: F401, PLC0415 - needs the apps
        from agents.plans import runner  # noqa: F401, PLC0415 - needs the apps
