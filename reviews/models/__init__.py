from reviews.integrity.models import Acceptance
from reviews.models.changes import Baseline, Change, Intervention
from reviews.models.desk import PullRequest, Scan, Undecided
from reviews.models.procedures import (
    DefaultCheck,
    Fault,
    Landing,
    Leg,
    Procedure,
    Rules,
    Step,
    SteppedJob,
    Verification,
)
from reviews.models.review import Forwarded, LineComment, Look, UnlandedWork, ViewedFile
from reviews.preparation.models import Preparation

__all__ = [
    "Acceptance",
    "Baseline",
    "Change",
    "DefaultCheck",
    "Fault",
    "Forwarded",
    "Intervention",
    "Landing",
    "Leg",
    "LineComment",
    "Look",
    "Preparation",
    "Procedure",
    "PullRequest",
    "Rules",
    "Scan",
    "Step",
    "SteppedJob",
    "Undecided",
    "UnlandedWork",
    "Verification",
    "ViewedFile",
]
