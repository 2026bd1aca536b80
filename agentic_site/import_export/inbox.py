"""The inbox's entries for imported commands that wait for a person, and for a failing daily backup."""

from django.db.models import QuerySet
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from agentic_site.import_export.models import BackupFailure, HeldCommand, Import
from tasks.inbox import Action, Entry, Kind


def _with_held_commands() -> QuerySet[Import]:
    return Import.objects.filter(state=Import.State.DONE, pk__in=HeldCommand.objects.values("brought_by"))


def _reading_them(record: Import) -> Entry:
    url = record.get_absolute_url()
    read = Action("read", "read_imported_commands", _("Read them"), url, None, {"import_id": record.pk})
    return Entry(None, _("Its commands do nothing until you accept them."), [read], url, record.name)


def _backup_failure(failure: BackupFailure) -> Entry:
    again = Action(f"backup:{failure.pk}", "back_up", _("Back up now"), url := reverse("exports"))
    return Entry(None, failure.error, [again], f"{url}#backups", _("The daily backup failed"))


Kind("failed_backup", gettext_lazy("Backups"), 32, BackupFailure.objects.all, _backup_failure)
Kind("imported_commands", gettext_lazy("Imported commands"), 90, _with_held_commands, _reading_them)
