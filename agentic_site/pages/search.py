"""The Search page and the command palette."""

from dataclasses import dataclass

from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _

from agentic_site.pages import navigation
from tasks.lib.web.pagination import Page, number_in, url_at
from tasks.models import Tag, Task
from tasks.search import index
from tasks.search.normalization import plain
from tasks.search.tasks import suggest_tasks

HITS = 20
TAGS_OFFERED = 8
COMMENTS_OFFERED = 4


@dataclass
class Command:
    label: str
    icon: str
    url: str = ""
    # The `data-action` of an element on the page, which the command presses.
    action: str = ""
    key: str = ""
    is_outside: bool = False
    # It is found by this too, as Needs you is by “inbox”.
    other_name: str = ""


def page(request: HttpRequest) -> HttpResponse:
    kind, offset = request.GET.get("kind", ""), number_in(request, "offset")
    hits = index.search(request.GET.get("q", ""), kind if kind in index.KINDS else "", HITS + 1, offset)
    next_url = url_at(request, offset + HITS) if len(hits) > HITS else ""
    shown = Page(hits[:HITS], next_url, url_at(request, max(offset - HITS, 0)) if offset else "")
    return render(request, "agentic_site/pages/search.html", {"page": shown, "kinds": index.KINDS.values()})


def palette(request: HttpRequest) -> HttpResponse:
    """Render the palette's matches. The parameter `has` names the actions that the open page offers."""
    typed, offered = request.GET.get("q", "").strip()[:200], request.GET.getlist("has")
    places = [*navigation.MAIN, *navigation.FOOT, *navigation.OTHERS]
    sections = {
        _("This task"): [each for each in _task_commands() if each.action in offered],
        _("Actions"): [each for each in _general_commands() if each.action in offered],
        _("Go to"): [
            Command(
                str(each.label), each.icon, each.url, key=each.key, is_outside=each.is_outside, other_name=each.slug
            )
            for each in places
        ],
    }
    words = plain(typed).split()
    sections = {
        name: [each for each in found if all(word in plain(f"{each.label} {each.other_name}") for word in words)]
        for name, found in sections.items()
    }
    sections[_("Tags")] = _tag_commands(typed)
    context = {
        "sections": sorted(
            ((name, found) for name, found in sections.items() if found),
            key=lambda section: not any(_begins_a_word(words, each) for each in section[1]),
        ),
        "tasks": suggest_tasks(typed, 6),
        "comments": index.search(typed, index.COMMENT.name, COMMENTS_OFFERED),
        "typed": typed,
        "tasks_first": typed.removeprefix("#").isdecimal(),
    }
    return render(request, "agentic_site/pages/_palette_results.html", context)


def _begins_a_word(words: list[str], command: Command) -> bool:
    """Such a match comes first, so that “board” leads to the board and not to the keyboard shortcuts."""
    return all(f" {word}" in " " + plain(f"{command.label} {command.other_name}") for word in words)


def _tag_commands(typed: str) -> list[Command]:
    in_use = Tag.objects.filter(Exists(Task.objects.filter(tags=OuterRef("pk"))), key__contains=Tag.key_for(typed))
    return [
        Command(f"#{tag}", icon="tag", url=reverse("home", query={"tag": tag.name}))
        for tag in in_use[: TAGS_OFFERED if typed else 100]
    ]


def _task_commands() -> list[Command]:
    return [
        Command(_("Show the diff"), icon="git-compare", action="diff", key="D"),
        Command(_("Find a file, or search the code"), icon="file-text", action="files", key="F"),
        Command(_("Open a terminal"), icon="terminal", action="terminal", key="T"),
        Command(_("Show the preview"), icon="globe", action="preview", key="P"),
        Command(_("Verify: run the checks"), icon="play", action="verify", key="v"),
        Command(_("Start a workflow"), icon="route", action="workflow", key="W"),
        Command(_("Land, or open a pull request"), icon="git-merge", action="land", key="L"),
        Command(_("Approve"), icon="check", action="approve"),
        Command(_("Edit title"), icon="pencil", action="title"),
        Command(_("Edit description"), icon="pencil", action="description", key="e"),
        Command(_("Set status"), icon="contrast", action="status", key="s"),
        Command(_("Set priority"), icon="flag", action="priority", key="p"),
        Command(_("Set deadline"), icon="calendar", action="deadline", key="d"),
        Command(_("Set tags"), icon="tag", action="tags", key="t"),
        Command(_("Add repository"), icon="folder-git-2", action="repository"),
        Command(_("Set repository group"), icon="folders", action="group"),
        Command(_("Add a link, file or note"), icon="paperclip", action="item", key="i"),
        Command(_("Research"), icon="telescope", action="research"),
        Command(_("Add a check"), icon="list-checks", action="check"),
        Command(_("Add a comment"), icon="message-circle", action="comment", key="m"),
        Command(_("Add a dependency"), icon="workflow", action="link", key="l"),
        Command(_("Add a person or requester"), icon="users", action="person"),
        Command(_("Add a subtask"), icon="corner-down-right", action="subtask"),
        Command(_("Set parent"), icon="corner-left-up", action="parent"),
        Command(_("Set metadata"), icon="braces", action="metadata"),
        Command(_("Make it the current task"), icon="layers", action="push"),
        Command(_("Show in the graph"), icon="workflow", action="graph"),
        Command(_("Write where you left off"), icon="pencil", action="summary", key="w"),
        Command(_("Refresh with agent"), icon="refresh-cw", action="refresh", key="r"),
        Command(_("Record a change"), icon="chart-column", action="change"),
        Command(_("Merge into another task"), icon="merge", action="merge"),
        Command(_("Delete task"), icon="trash", action="delete"),
    ]


def _general_commands() -> list[Command]:
    return [
        Command(_("New task"), icon="plus", action="new", key="c"),
        Command(_("Start an agent"), icon="sparkles", action="start", key="C"),
        Command(_("Clear the tag filter"), icon="x", action="untag"),
        Command(_("Hide or show the sidebar"), icon="panel-left", action="sidebar"),
        Command(_("Keyboard shortcuts"), icon="keyboard", action="keys", key="?"),
    ]
