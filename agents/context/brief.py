"""What an agent is told about its task."""

import re
from collections.abc import Iterator
from datetime import datetime

from django.utils import timezone

from agents.context.budget import History, fit
from agents.context.material import NOTICE, material
from agents.options import CONTEXT_BUDGET
from agents.runs.models import RunEvent
from items.models import Association, Item, Source
from items.models.item import HANDOFF, VIEWS, written_out
from items.models.links import AssociationQuerySet
from items.news import news_of
from tasks.lib.branches import resolve_branch
from tasks.lib.git import ask_git
from tasks.lib.provenance import Actor
from tasks.lib.text import clip
from tasks.models import Check, Task
from tasks.services.timeline import summary_versions

MOST_LINKS = 50
MOST_COMMENTS = 200
MOST_RUNS = 10
ADVICE_IN = {
    "pr": "Unless the current directory is on the pull request's branch, it lacks its changes. Read those with "
    "`git fetch origin pull/NUMBER/head` and `git show FETCH_HEAD:PATH`, and do not check out or run a stranger's code."
}


def task_brief(task: Task, with_work: bool = False, view: str = "") -> str:
    """Describe the task within the context budget. `with_work` adds the latest runs and the worktrees' state."""
    budget = CONTEXT_BUDGET.get()
    links = list(
        _links(task, view).select_related("item").defer("item__sync").order_by("-item__updated_at")[:MOST_LINKS]
    )
    sections = [*_own_sections(task, links, budget), *(_work_sections(task) if with_work else [])]
    head = "\n\n".join(sections)
    if len(head) > budget * 2 // 3:
        head = "\n\n".join(
            each if "</material>" in each else clip(each, budget // 2 // len(sections)) for each in sections
        )
    told = [each for each in links if each.item.kind != HANDOFF]  # A handoff is a prompt of its own.
    histories = [_comments(task), *([_runs(task)] if with_work else []), *map(_item, told)]
    shown = fit([each for each in histories if each.pieces or each.opening], budget - len(head))
    return "\n\n".join([head, *(str(each) for each in histories if any(each is other for other in shown))])


def with_brief(prompt: str, task: Task, view: str = "") -> str:
    """Add the task's brief to the first prompt of a session."""
    advice = (
        "Work in the current directory. The `agentic` command reads and updates this task, "
        f"for example `agentic task get {task.pk} --format md`; `agentic ask` asks the person."
    )
    return "\n\n".join(filter(None, [prompt, f"---\n{task_brief(task, view=view)}", advice, ADVICE_IN.get(view)]))


def with_context_block(prompt: str, task: Task, view: str = "") -> str:
    """Add the task's present items to a later prompt. The agent has had the brief already."""
    if not (links := list(_links(task, view).light()[:MOST_LINKS])):
        return prompt
    repositories = [f"Repository: {each.path}" for each in task.linked_repositories]
    block = [*_identity(task), *repositories, _listing(links, MOST_LINKS * 200), *filter(None, [ADVICE_IN.get(view)])]
    return "\n".join([prompt, "", "---", *block])


def mentioned_task(task: Task, length: int) -> str:
    """Describe a task that a prompt names."""
    parts = ["\n".join(_identity(task)), description_of(task, length // 2), clip(task.summary, length // 2)]
    return "\n\n".join(filter(None, [*parts, f"`agentic task get {task.pk} --format md` prints the task whole."]))


def mentioned_item(item: Item, length: int) -> str:
    """Give the text of an item that a prompt names."""
    text = "\n\n".join(filter(None, [item.title, item.url, clip(item.text, length)]))
    whole = f"`agentic item get {item.pk} --format md` prints the item whole."
    return "\n".join([NOTICE, f"# Item {item.pk} ({item.label})", material(text), whole])


def _links(task: Task, view: str) -> AssociationQuerySet:
    links = task.associations.live()
    return links.filter(item__source=Source.GITHUB, item__kind=VIEWS[view]) if view else links


def description_of(task: Task, length: int = 200_000) -> str:
    """Return the task's description, with the lines that came from an import marked as a stranger's."""
    imported = "\n".join(task.associations.exclude(imported_text="").values_list("imported_text", flat=True)[:20])
    theirs, lines = {run for line in imported.split("\n") for run in _runs_of_words(line)}, task.description.split("\n")
    if not (places := [place for place, line in enumerate(lines) if theirs and theirs & _runs_of_words(line)]):
        return clip(task.description, length)
    text = "\n".join(lines[places[0] : places[-1] + 1])
    pieces = ["\n".join(each).strip() for each in (lines[: places[0]], lines[places[-1] + 1 :])]
    share = length // (1 + sum(map(bool, pieces)))
    return "\n\n".join(filter(None, [clip(pieces[0], share), material(clip(text, share)), clip(pieces[1], share)]))


def _runs_of_words(line: str) -> set[tuple[str, ...]]:
    words = re.findall(r"\w+", line) or line.split()
    return {tuple(words[start : start + 3]) for start in range(max(len(words) - 2, 1))} - {()}


def has_imported_title(task: Task) -> bool:
    return task.associations.filter(imported_title=task.title).exists()


def _identity(task: Task) -> list[str]:
    title = f"\n{material(task.title)}" if has_imported_title(task) else f" {task.title}"
    lines = [f"# Task {task.pk}:{title}", f"Status: {task.status}. Priority: {task.priority}."]
    return [NOTICE, *lines] if task.associations.exists() else lines


def _own_sections(task: Task, links: list[Association], budget: int) -> Iterator[str]:
    lines = _identity(task)
    lines += [f"Deadline: {timezone.localtime(task.deadline):%Y-%m-%d %H:%M}."] if task.deadline else []
    lines += [f"Tags: {', '.join(tags)}."] if (tags := task.tag_names) else []
    yield "\n".join(lines)
    if task.description:
        yield description_of(task, budget // 4)
    yield from _section(
        "Checks (tick one with `agentic check tick ID --evidence TEXT`; a person approves the task)",
        [
            f"- [{'x' if each.met else ' '}] {each.pk}, {each.kind}: {each.text}" + _command_of(each)
            for each in task.checks.all()
        ],
    )
    blockers = task.links_back.live().select_related("before")[:MOST_LINKS]
    yield from _section(
        "Comes after",
        [f"- Task {each.before_id} ({each.before.status}): {each.before.title}. {each.reason}" for each in blockers],
    )
    if task.open_blockers and task.worktrees.active().filter(stack_bases__isnull=False).exists():
        yield (
            "This task is stacked: your worktree already has the work of those tasks, which has yet to land. "
            "Build on it without waiting, and do not rebase or reset your branch."
        )
    if task.summary:
        is_owners = any(each["actor"] == Actor.HUMAN for each in summary_versions(task, 1)[:1])
        yield f"## Summary so far{', as the user wrote it' if is_owners else ''}\n{task.summary}"
    yield from _section(
        "Next steps", [f"- [{'x' if each['done'] else ' '}] {each['text']}" for each in task.next_steps]
    )
    yield from _section(
        "New since that summary" if task.summary else "New in its items", [f"- {each}" for each in news_of(task)]
    )
    yield from _section(
        "Repositories (the user's own checkouts)", [f"- {each.path}" for each in task.linked_repositories]
    )
    if group := task.group:
        paths = [f"- {each.path}" for each in group.repositories.all()]
        yield "\n".join([f"## Repository group: {group.name}", group.description, *paths])
    yield from _section("Worktrees", [f"- {each.path} (branch {each.branch})" for each in task.worktrees.active()])
    if links:
        yield f"## Items\n{_listing(links, budget // 8)}"


def _command_of(check: Check) -> str:
    return f" (met only when `agentic task verify {check.task_id}` passes: {check.command})" if check.command else ""


def _section(title: str, lines: list[str]) -> list[str]:
    return ["\n".join([f"## {title}", *lines])] if lines else []


def _listing(links: list[Association], length: int) -> str:
    def line(item: Item) -> str:
        facts = [
            item.label,
            item.state.lower(),
            "" if item.fetched_at or item.is_content_pasted or not item.is_fetchable else "not fetched",
        ]
        return f"- Item {item.pk} ({', '.join(filter(None, facts))}): {' '.join(filter(None, [item.url, item.title]))}"

    lines = clip("\n".join(line(each.item) for each in links), length)
    return f"`agentic item get ID --format md` prints an item whole.\n{material(lines)}"


def _work_sections(task: Task) -> Iterator[str]:
    for worktree in task.worktrees.active()[:5]:
        base = resolve_branch(worktree.path, worktree.base)
        commits = ask_git(
            worktree.path, "log", "--oneline", "-20", f"{base}..HEAD", "--not", f"--remotes=*/{worktree.base}"
        )
        changes = clip(ask_git(worktree.path, "status", "--short"), 2000)
        commits, changes = clip(commits, 2000) or "none", changes or "nothing"
        yield f"## In {worktree.branch}\nCommits:\n{commits}\nUncommitted:\n{changes}"


def _comments(task: Task) -> History:
    comments = list(task.comments.reverse()[:MOST_COMMENTS])[::-1]
    pieces = [(each.created_at, f"- {each.actor} ({_day(each.created_at)}): {each.text}") for each in comments]
    return History("## Comments", f"comments are left out: `agentic comment list {task.pk}`", pieces)


def _runs(task: Task) -> History:
    pieces = []
    for run in reversed(task.runs.readable().chats()[:MOST_RUNS]):
        asked, answered = clip(run.prompt, 2000), clip(run.said(RunEvent.Type.MESSAGE), 4000) or run.error[:500]
        moment = run.started_at or run.created_at
        state = f"{run.status}, its changes were undone" if run.is_undone else run.status
        pieces.append((moment, f"### Run {run.pk} ({state}, {_day(moment)})\nAsked: {asked}\nAnswered: {answered}"))
    return History("## Latest runs", "runs are left out", pieces)


def _item(link: Association) -> History:
    item = link.item
    pieces = [(datetime.fromisoformat(each["at"]), written_out(each)) for each in item.messages]
    is_in_description = item.content == link.imported_text and item.content in link.task.description
    opening = "" if is_in_description else item.content
    if item.source == Source.SLACK and pieces:
        opening = pieces.pop(0)[1] if len(pieces) > 1 else ""
    return History(
        "\n".join(filter(None, [f"## Item {item.pk} ({item.label})", link.note and f"Why it is linked: {link.note}"])),
        "messages are left out",
        pieces,
        opening,
        item.updated_at,
        str if item.source == Source.NOTE and item.actor == Actor.HUMAN else material,
    )


def _day(moment: datetime) -> str:
    return f"{timezone.localtime(moment):%Y-%m-%d}"
