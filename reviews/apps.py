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
        "comments",
        "changes",
        "pull_requests",
        "review_queue",
        "workflow_tools",
        "morning",
    )

    def ready(self) -> None:
        from reviews import inbox, options  # noqa: F401, PLC0415 - they need the models

        super().ready()
