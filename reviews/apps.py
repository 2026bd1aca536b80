from tasks.lib.features import FeaturesConfig


class ReviewsConfig(FeaturesConfig):
    default = True
    name = "reviews"
    features = (
        "diffs",
        "verification",
        "verification.integrity",
        "preparation",
        "landing",
        "landing.train",
        "comments",
        "files",
        "changes",
        "pull_requests",
        "review_queue",
        "stacks",
        "workflow_tools",
        "morning",
    )

    def ready(self) -> None:
        from reviews import inbox, options  # noqa: F401, PLC0415 - they need the models

        super().ready()
