import tempfile
from collections.abc import AsyncIterator
from typing import IO

from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from agentic_site.import_export import backups, daily_backups
from agentic_site.import_export.exports.services import FILE_NAMES, write_export
from agentic_site.import_export.forms import ReadingForm
from agentic_site.import_export.imports.held_commands import accept_commands
from agentic_site.import_export.imports.publish import finish_interrupted
from agentic_site.import_export.imports.services import (
    confirm_import,
    keep_upload,
    preview_undo,
    start_import,
    undo_import,
)
from agentic_site.import_export.models import BackupFailure, Import
from agentic_site.import_export.options import DAILY_BACKUPS
from agentic_site.import_export.sources import require_size
from tasks.lib.errors import Invalid, NotFound, find
from tasks.lib.web.pagination import number_in, page_of
from tasks.lib.web.responses import cleaned, dialog, done
from tasks.models import Repository
from tasks.parsing.choices import one_of

CHUNK = 256 * 1024
TASKS_SHOWN = 8


def current(import_id: int) -> Import:
    """Return an import. If its process has died, end it first, so nobody watches a bar that will never move."""
    if find(Import, import_id).is_unfinished:
        finish_interrupted()
    return find(Import.objects.with_waiting(), import_id)


def exported(kind: str, repository_id: int | None) -> FileResponse:
    kind, file = one_of(list(FILE_NAMES), kind, _("Format")), tempfile.TemporaryFile()  # noqa: SIM115
    write_export(file, kind, repository_id)
    file.seek(0)
    return _download(file, FILE_NAMES[kind])


def _download(file: IO[bytes], name: str) -> FileResponse:
    async def chunks() -> AsyncIterator[bytes]:
        while chunk := file.read(CHUNK):
            yield chunk

    response = FileResponse(file, as_attachment=True, filename=name)
    response.streaming_content = chunks()  # Django would read a plain file into memory whole.
    return response


def imports(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        page = page_of(request, Import.objects.with_waiting().defer("notes", "rows", "sample"), 20)
        return render(
            request, "agentic_site/import_export/imports.html", {"page": page, "repositories": Repository.objects.all()}
        )

    upload, path = request.FILES.get("file"), request.POST.get("path", "").strip()
    if bool(upload) == bool(path):
        raise Invalid(_("Either type a path or choose a file."))
    if upload:
        require_size(upload.size or 0)
        path = keep_upload(upload.name or "", upload.chunks())
    chosen = request.POST.get("repository", "")
    record = start_import(path, dry_run=True, repository_id=find(Repository, chosen).pk if chosen else None)
    return done(request, go_to=record.get_absolute_url())


def detail(request: HttpRequest, import_id: int) -> HttpResponse:
    record = current(import_id)
    context = {"import": record, "page": page_of(request, record.commands.all(), 50)}
    return render(request, "agentic_site/import_export/import.html", context | {"form": ReadingForm(record)})


@require_POST
def confirm(request: HttpRequest, import_id: int) -> HttpResponse:
    preview = find(Import, import_id)
    answers = cleaned(ReadingForm(preview, request.POST))
    return done(request, go_to=confirm_import(preview, **answers).get_absolute_url())


def undo(request: HttpRequest, import_id: int) -> HttpResponse:
    record = find(Import, import_id)
    if request.method != "POST":
        return dialog(
            request,
            "agentic_site/import_export/undo.html",
            {"import": record, "preview": preview_undo(record, TASKS_SHOWN)},
        )
    undo_import(record)
    return done(request, go_to=reverse("import", args=[import_id]))


@require_POST
def accept(request: HttpRequest, import_id: int) -> HttpResponse:
    """Accept only the commands that the page showed and that were left ticked."""
    accept_commands(find(Import, import_id), [int(pk[:18]) for pk in request.POST.getlist("id") if pk.isdecimal()])
    return done(request, _("Accepted."))


def exports(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        made = daily_backups.back_up_now()
        return done(
            request, " ".join([_("Saved %(name)s.") % made, backups.left_out_in_words(made["left_out"])]).strip()
        )
    page = page_of(request, backups.kept(), 20)
    context = {
        "page": page,
        "daily_kept": DAILY_BACKUPS.get(),
        "failure": BackupFailure.objects.first(),
        "backups": list(map(backups.describe, page.rows)),
        "repositories": Repository.objects.all(),
    }
    return render(request, "agentic_site/import_export/exports.html", context)


def download_export(request: HttpRequest) -> FileResponse:
    kind = request.GET.get("kind", "json")
    return exported(kind, None if kind == "json" else number_in(request, "repository") or None)


def download_backup(request: HttpRequest, name: str) -> FileResponse:
    if not (found := [path for path in backups.kept() if path.name == name]):
        raise NotFound(_("There is no backup %(name)s.") % {"name": name})
    return _download(found[0].open("rb"), name)
