from collections.abc import Mapping
from datetime import datetime
from typing import Literal, cast

from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.utils.translation import gettext as _
from ninja import Field, Query, Router, Schema, Status

from agentic_site.import_export import backups, views
from agentic_site.import_export.choices import ENCODINGS, Choices, Meaning
from agentic_site.import_export.daily_backups import back_up_now
from agentic_site.import_export.exports.services import export_to
from agentic_site.import_export.imports import services
from agentic_site.import_export.imports.held_commands import accept_commands
from agentic_site.import_export.models import HeldCommand, Import
from tasks.lib.errors import Invalid, find
from tasks.lib.web.api import Body, Paging

router = Router(tags=["import, export and backup"])
Kind = Literal["json", "markdown", "csv", "files"]


class ImportIn(Body):
    path: str = Field("", description="A file or a project’s folder on the server’s machine.")
    content: str = Field("", description="Instead of a path, the text of a file.")
    name: str = Field("input", description="That file’s name.")
    dry_run: bool = False
    dates: Literal["", "dmy", "mdy", "ymd"] = ""
    year: str = Field("", description="The year of dates that have none: four digits, or `nearest`.")
    encoding: str = Field("", description=f"Of a file that is not UTF-8: {', '.join(ENCODINGS)}.")
    sheet: str = Field("", description="Which sheet of a workbook.")
    header: int | None = Field(None, ge=0, description="The row that names a sheet’s columns, or 0 for none.")
    columns: dict[str, str] = Field({}, description=f"By a column’s name or number: {', '.join(Meaning.values)}.")
    repository_id: int | None = None


class ColumnOut(Schema):
    number: int
    name: str
    meaning: str
    written: str = Field(description="Its first cell.")
    read: str = Field(description="What that became, for a date, a status, a priority, tags or people.")


class LayoutOut(Schema):
    question: str = Field("", description="What a failed import asks for: `dates`, `year`, `encoding` or `header`.")
    tool: str = ""
    encoding: str = ""
    sheets: list[str] = []
    sheet: str = ""
    header: int | None = None
    columns: list[ColumnOut] = []


class ImportOut(Schema):
    id: int
    name: str
    tracker: str
    state: str
    is_unfinished: bool
    percent: int
    dry_run: bool
    repository_id: int | None
    error: str
    counts: dict[str, int]
    notes: list[str]
    sample: list[dict[str, str]]
    layout: LayoutOut = Field(description="How it was read.")
    waiting: int = Field(description="How many of its commands nobody has accepted.")
    created_at: datetime


class ImportedTaskOut(Schema):
    id: int
    title: str


class UndoPreviewOut(Schema):
    deleted_count: int
    kept_count: int
    deleted: list[ImportedTaskOut] = Field(description="The first 100.")
    kept: list[ImportedTaskOut] = Field(description="The first 100.")


class HeldCommandOut(Schema):
    id: int
    label: str
    text: str


class AcceptCommandsIn(Body):
    ids: list[int] | None = None


class ExportIn(Body):
    path: str
    kind: Kind = "json"
    repository_id: int | None = None


class BackupIn(Body):
    path: str = ""


class BackupOut(Schema):
    name: str
    path: str
    kind: str = Field(description="manual, daily, before-migration, before-restore or before-move.")
    size: int
    created_at: datetime


class NewBackupOut(BackupOut):
    left_out: list[str] = Field(description="Files that could not be read, and ignored ones of over 10 MB.")


@router.post("/imports", response={201: ImportOut})
def create_import(request: HttpRequest, body: ImportIn) -> Status[Import]:
    """Starts an import. Read it again while `is_unfinished`. A failed one has an `error`, and changed nothing."""
    if bool(body.path) == bool(body.content):
        raise Invalid(_("Give either a path or a file’s content."))
    path = body.path or services.keep_upload(body.name, [body.content.encode()])
    said = body.model_dump(include=set(Choices.__annotations__), exclude_defaults=True)
    record = services.start_import(
        path, dry_run=body.dry_run, dates=body.dates, choices=cast(Choices, said), repository_id=body.repository_id
    )
    return Status(201, find(Import.objects.with_waiting(), record.pk))


@router.get("/imports", response=list[ImportOut])
def list_imports(request: HttpRequest, response: HttpResponse, paging: Query[Paging]) -> list[Import]:
    """Lists the imports, newest first."""
    return paging.of(Import.objects.with_waiting(), request, response)


@router.get("/imports/{import_id}", response=ImportOut)
def get_import(request: HttpRequest, import_id: int) -> Import:
    return views.current(import_id)


@router.get("/imports/{import_id}/undo", response=UndoPreviewOut)
def preview_undo(request: HttpRequest, import_id: int) -> services.UndoPreview:
    """Gives the tasks that undoing the import would delete, and those that it would keep."""
    return services.preview_undo(find(Import, import_id), 100)


@router.post("/imports/{import_id}/undo", response=ImportOut)
def undo(request: HttpRequest, import_id: int) -> Import:
    """Deletes the tasks that the import added, except those changed since. `counts.kept` says how many stay."""
    return find(Import.objects.with_waiting(), services.undo_import(find(Import, import_id)).pk)


@router.get("/imports/{import_id}/commands", response=list[HeldCommandOut])
def list_held_commands(
    request: HttpRequest, response: HttpResponse, import_id: int, paging: Query[Paging]
) -> list[HeldCommand]:
    """Lists the commands that the import brought. None of them runs until it is accepted."""
    return paging.of(find(Import, import_id).commands.all(), request, response)


@router.post("/imports/{import_id}/accept", response=ImportOut)
def accept(request: HttpRequest, import_id: int, body: AcceptCommandsIn | None = None) -> Import:
    """Accepts the import's commands with these `ids`, or all of them."""
    accept_commands(find(Import, import_id), body.ids if body else None)
    return find(Import.objects.with_waiting(), import_id)


@router.get("/export")
def download_export(request: HttpRequest, kind: Kind = "json", repository_id: int | None = None) -> HttpResponseBase:
    """Downloads an export. The kind `files`, one file a task, comes as a zip archive."""
    return views.exported(kind, repository_id)


@router.post("/export")
def write_export(request: HttpRequest, body: ExportIn) -> Mapping[str, object]:
    """Writes an export to a path on the server's machine: a folder for `files`, else a file."""
    return export_to(body.path, body.kind, body.repository_id)


@router.get("/backups", response=list[BackupOut])
def list_backups(request: HttpRequest, response: HttpResponse, paging: Query[Paging]) -> list[backups.Backup]:
    """Lists the backups in the data folder, newest first."""
    return [backups.describe(path) for path in paging.of(backups.kept(), request, response)]


@router.post("/backups", response={201: NewBackupOut})
def create_backup(request: HttpRequest, body: BackupIn | None = None) -> Status[backups.NewBackup]:
    return Status(201, back_up_now(body.path if body else ""))
