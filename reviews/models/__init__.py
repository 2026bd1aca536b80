from reviews.models.changes import Baseline, Change, Intervention
from reviews.models.desk import PullRequest, Scan, Undecided
from reviews.models.procedures import Landing, Leg, Procedure, Rules, Step, Verification
from reviews.models.review import Forwarded, LineComment, Look, ViewedFile

__all__ = [
    "Baseline",
    "Change",
    "Forwarded",
    "Intervention",
    "Landing",
    "Leg",
    "LineComment",
    "Look",
    "Procedure",
    "PullRequest",
    "Rules",
    "Scan",
    "Step",
    "Undecided",
    "Verification",
    "ViewedFile",
]
