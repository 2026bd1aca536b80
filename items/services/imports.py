"""Services that make a task from an issue, a pull request or a Slack thread."""

from html import unescape
from typing import Unpack

from django.utils.html import strip_tags
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from items.models import Association, Item, ItemKey, Source
from items.references import Reference, read_reference
from items.services.items import add_item
from items.services.links import associate, repositories_of
from tasks.lib import provenance
from tasks.lib.errors import Invalid, Refused
from tasks.models import Involvement, Person, Task
from tasks.parsing.capture import read_line
from tasks.services.creation import NewTask, create_task
from tasks.services.people import involve
from tasks.services.status import one_change
from tasks.services.tasks import update_task

IMPORTABLE = (Source.GITHUB, Source.SLACK)


def create_or_import(github_url: str = "", slack_url: str = "", again: bool = False, **fields: Unpack[NewTask]) -> Task:
    """Create a task, or import it if a URL is given or its line is only such a link and marks."""
    marks = read_line(fields.get("line", ""))
    if url := github_url or slack_url:
        return import_task(url, again, **fields)
    if importable(marks.get("title", "")):
        del fields["line"]
        tags = [*fields.get("tags", []), *marks.pop("tags", [])]
        url = marks.pop("title")
        fields = {**marks, **fields, "tags": tags}
        return import_task(url, again, **fields)
    return create_task(**fields)


def importable(text: str) -> Reference | None:
    try:
        reference = read_reference(text)
    except Refused:
        return None
    return reference if reference.source in IMPORTABLE else None


def task_of(reference: Reference) -> Task | None:
    """Return the task that has the resource already: the one that was made from it, else an open one."""
    links = Association.objects.live().filter(item__in=ItemKey.objects.filter(key=reference.key).values("item"))
    link = links.select_related("task").order_by("-is_origin", "task__resolution", "-id").first()
    return link.task if link else None


def import_task(url: str, again: bool = False, **fields: Unpack[NewTask]) -> Task:
    """Create a task for a link at once. It gets its title and description when the item has been fetched."""
    if not (reference := importable(url)):
        raise Invalid(_("Give the URL of a GitHub issue, pull request or commit, or of a Slack message."))
    with one_change():
        if not again and (existing := task_of(reference)):
            raise Refused(
                _("That is task %(id)s already, “%(title)s”; open it, or import again.")
                % {"id": existing.pk, "title": existing}
            )
        item, is_titled = add_item(url), bool(fields.get("title") or fields.get("line"))
        stand_in = "" if is_titled else _("Slack thread") if item.source == Source.SLACK else item.external_id
        # The issue's own repository comes first, since that is where the worktree is made.
        fields["repository_ids"] = [
            *repositories_of(item, fields.get("repository_ids", []))[:1],
            *fields.get("repository_ids", []),
        ]
        if not is_titled:
            fields["title"] = stand_in
        task = create_task(**fields)
        link = associate(task, item)
        link.is_origin = link.awaits_fetch = True
        link.imported_title = stand_in
        # An agent may not start a run, so its import keeps the thread's first line as the title.
        link.awaits_naming = item.source == Source.SLACK and not provenance.current().is_agent
        link.save()
    task.refresh_from_db()
    return task


def fill_imported_tasks(item: Item) -> None:
    for link in item.associations.live().filter(awaits_fetch=True):
        _fill(link, item)


def _fill(link: Association, item: Item) -> None:
    """Give an imported task its item's title, text and author. What was typed meanwhile stays."""
    task = Task.objects.get(pk=link.task_id)
    link.awaits_fetch, link.imported_text = False, item.content
    description = "\n\n".join(filter(None, [task.description, item.content]))
    if len(description) <= 200_000:
        update_task(task, description=description)
    link.save()
    retitle(
        link, _first_line(item.messages[0]["text"]) if item.source == Source.SLACK and item.messages else item.title
    )
    if author := Person.objects.filter(participations__item=item, participations__role="author").first():
        involve(task, author, Involvement.Role.REQUESTER)


def retitle(link: Association, title: str) -> None:
    """Rename an imported task, unless a person has given it a title."""
    task = Task.objects.get(pk=link.task_id)
    if title.strip() and task.title == link.imported_title:
        link.imported_title = update_task(task, title=Truncator(title).chars(300)).title
        link.save(update_fields=["imported_title"])


def _first_line(markdown: str) -> str:
    from tasks.lib.markdown import render_markdown  # noqa: PLC0415 - heavy, and every worker loads this module

    return Truncator(unescape(strip_tags(render_markdown(markdown[:2000]))).strip().partition("\n")[0]).chars(100)
