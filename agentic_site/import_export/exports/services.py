import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from django.utils.translation import gettext as _

from agentic_site.import_export.cards import cards
from agentic_site.import_export.exports import formats
from agentic_site.import_export.exports.rows import Rows, time_text
from agentic_site.import_export.imports.publish import LOCK, finish_interrupted
from agentic_site.import_export.models import Origin
from agentic_site.import_export.readers.own import TRACKER
from agentic_site.import_export.tables import Row
from tasks.lib.errors import Invalid, Refused, find
from tasks.lib.files import file_at, full_path, names_in_archive, replacing, require_not_ours, writing
from tasks.lib.locks import locked
from tasks.lib.transactions import one_moment
from tasks.models import Repository, Task

FILE_NAMES = {"json": "agentic.json", "markdown": "tasks.md", "csv": "tasks.csv", "files": "tasks.zip"}
CREATED = re.compile(r"(?m)^created: *['\"]?([^'\"\s]+)")


def write_export(file: IO[bytes], kind: str, repository_id: int | None = None) -> int:
    """Write an export, and return its number of tasks. The kind "files" is a zip archive."""
    if kind == "json" and repository_id:
        raise Invalid(_("The JSON export holds everything; for one repository pick another format."))
    with _reading() as rows:
        statuses = _statuses(repository_id)
        if kind == "files":
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
                for card in cards(rows, set(statuses)):
                    archive.writestr(f"tasks/{card['id']}.md", formats.as_file(card))
        elif kind == "json":
            file.writelines(map(str.encode, formats.as_json(rows)))
        else:
            write = formats.as_csv if kind == "csv" else formats.as_markdown
            file.writelines(map(str.encode, write(cards(rows, set(statuses)), statuses)))
    return len(statuses)


def export_to(typed: str, kind: str, repository_id: int | None = None) -> Row:
    path = full_path(typed)
    if kind == "files" and path.suffix != ".zip":
        with writing(path):
            return {"path": str(path), **_update_folder(path, repository_id)}
    path = file_at(typed, FILE_NAMES[kind])
    require_not_ours(path)
    with replacing(path) as draft, draft.open("wb") as file:
        if path.exists() and not _is_export(path):
            cause = _("%(path)s is there already, and is no export of Agentic; pick another name.")
            raise Refused(cause % {"path": path})
        count = write_export(file, kind, repository_id)
    return {"path": str(path), "tasks": count}


def _is_export(path: Path) -> bool:
    """Tell whether a file may be overwritten: it is an export of ours, or empty like a new temporary file."""
    if (names := names_in_archive(path)) is not None:
        return all(re.fullmatch(r"tasks/\d+\.md", name) for name in names)
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        start = file.read(1000)
    return not start or start.startswith(formats.BEGINNINGS)


@contextmanager
def _reading() -> Iterator[Rows]:
    finish_interrupted()
    with locked(LOCK), one_moment():  # Never half an import.
        yield Rows()


def _statuses(repository_id: int | None) -> dict[int, str]:
    tasks = find(Repository, repository_id).tasks.all() if repository_id else Task.objects.all()
    return dict(tasks.order_by().values_list("pk", "status"))


def _update_folder(folder: Path, repository_id: int | None) -> Row:
    """Write the tasks' files that changed. Only an unedited file of this home is ever replaced or removed."""
    with _reading() as rows:
        texts = {card["id"]: formats.as_file(card) for card in cards(rows, set(_statuses(repository_id)))}
        created = {pk: time_text(time) for pk, time in Task.with_deleted.values_list("pk", "created_at")}
        imported = set(Origin.objects.filter(brought_by__tracker=TRACKER).values_list("task_id", "key"))
    present = {int(path.stem): path for path in folder.glob("*.md") if re.fullmatch(r"[1-9][0-9]*", path.stem)}
    old = {pk: path.read_text("utf-8-sig", "replace") if path.is_file() else "" for pk, path in present.items()}
    own = {pk for pk, text in old.items() if CREATED.findall(text)[:1] == [created.get(pk)]}
    # A file that was written by hand and then imported has no `created` line.
    own |= {pk for pk, text in old.items() if (pk, str(pk)) in imported and not CREATED.search(text)}
    if foreign := sorted((texts.keys() & old.keys()) - own):
        raise Refused(
            _("%(path)s is not task %(id)s of this home, and would be overwritten; move it, or export elsewhere.")
            % {"path": present[foreign[0]], "id": foreign[0]}
        )
    folder.mkdir(parents=True, exist_ok=True)
    edited = {pk for pk in own if _holds_an_edit(old[pk], texts.get(pk, ""))}
    changed = [pk for pk, text in texts.items() if text != old.get(pk) and pk not in edited]
    for pk in changed:
        (draft := folder / f".{pk}.md.draft").unlink(missing_ok=True)
        draft.write_text(texts[pk], "utf-8")
        draft.replace(folder / f"{pk}.md")
    for pk in (gone := own - texts.keys() - edited):
        present[pk].unlink()
    kept = [present[pk].name for pk in sorted(edited)]
    return {"tasks": len(texts), "written": len(changed), "removed": len(gone), "edited": kept}


def _holds_an_edit(old: str, new: str) -> bool:
    return not formats.is_as_exported(old) and formats.without_checksum(old) != formats.without_checksum(new)
