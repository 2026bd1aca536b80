"""The inbox's entries for repositories whose setup has failed."""

from django.db.models import Exists, OuterRef, QuerySet
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from reviews.preparation.models import Preparation
from tasks.inbox import Action, Entry, Kind


def preparing(repository_id: int) -> Action:
    url, ids = reverse("preparation", args=[repository_id]), {"repository_id": repository_id}
    return Action(f"prepare:{repository_id}", "prepare_repository", _("Prepare the repository"), url, None, ids)


def _failed_preparations() -> QuerySet[Preparation]:
    later = Preparation.objects.filter(repository=OuterRef("repository"), pk__gt=OuterRef("pk"))
    failed = Preparation.objects.filter(~Exists(later), status=Preparation.Status.FAILED, repository__removed_at=None)
    return failed.select_related("repository")


def _failed_preparation(job: Preparation) -> Entry:
    return Entry(None, job.error, [preparing(job.repository_id)], job.get_absolute_url(), job.repository.name)


Kind("failed_preparation", gettext_lazy("Failed setups"), 27, _failed_preparations, _failed_preparation)
