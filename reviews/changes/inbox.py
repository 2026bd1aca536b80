"""The inbox's entries for merged pull requests that have no change."""

from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from items.models import Association, GitHubAccount
from reviews.changes.recorder import unrecorded_merges
from tasks.inbox import Action, Entry, Kind


def _recording(link: Association) -> Entry:
    url, ids = reverse("change_record", args=[link.task_id, link.item_id]), {"item_id": link.item_id}
    action = Action(f"record:{link.item_id}", "create_change", _("Record the change"), url, ids=ids)
    return Entry(
        link.task,
        _("%(name)s was merged, and has no change.") % {"name": link.item.external_id},
        [action],
        link.item.get_absolute_url(),
    )


Kind(
    "record_change_merged_pr",
    gettext_lazy("Merged pull requests"),
    110,
    lambda: unrecorded_merges().light().select_related("task"),
    _recording,
    "task",
    varies_with=GitHubAccount.own_login,
)
