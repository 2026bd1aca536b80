import argparse

from agentic_site.client.cli.landing_together import land_together, show_progress
from agentic_site.client.cli.lookups import group_id, here, repository_id, say_if_not_registered
from agentic_site.client.cli.output import say, table
from agentic_site.client.cli.procedures import (
    NO_WAIT,
    REVERT_MESSAGE,
    outcome,
    show_diff,
    show_procedure,
    show_test_changes,
    start_landing,
)
from agentic_site.client.cli.proposing import ask_to_open, preview_of, show_pull_request
from agentic_site.client.cli.task_text import show_tables, show_task, show_tasks, show_undoable
from agentic_site.client.cli.tree import (
    FORCE,
    PAGED,
    TASK,
    Options,
    arg,
    field,
    given,
    listed,
    listed_at_once,
    task_id,
    text_or_stdin,
    verb,
)
from agentic_site.client.http import Api, Failure, JsonObject

CHECK_KINDS = ("criterion", "deliverable", "fix")
SHARED = (
    field("--status", "open, in_progress, in_review, blocked, done or cancelled"),
    FORCE,
    field("--priority", "low, medium, high or urgent"),
    field("--deadline", "such as 2026-11-01, '1 Nov', tomorrow or 'fri 9:00'; a bare date means 17:00"),
    field("--tags --tag", "repeat it or use commas; replaces the list", action="append", metavar="TAG"),
    field("--parent", "the task that it is part of", type=task_id, dest="parent_id", metavar="TASK"),
    field("--repository", "its id, name or path; repeat it for several, or give '' for none", action="append"),
    field("--group", "a repository group's id or name, or '' for none"),
    field("--harness-id", "the agent for this task, or '' for the default"),
)
OWN = (
    field("--title"),
    field("--description", "Markdown; - reads it from standard input", type=text_or_stdin),
    field("--budget", "US dollars for all of its runs, or '' for none"),
)
EDITS = (
    field("--add-tag", action="append", dest="add_tags", metavar="TAG"),
    field("--remove-tag", action="append", dest="remove_tags", metavar="TAG"),
    field("--clear-deadline", action="store_const", const=None, dest="deadline"),
    field("--clear-parent", action="store_const", const=None, dest="parent_id"),
)
FILTERS = (
    arg("--priority", "one, or several with commas"),
    arg("--tag", "repeat it; every one must match", action="append"),
    arg("--person", "an id, name, email, handle or alias"),
    arg("--repository", "its id, name or path"),
    arg("--here", "only those of the repository that you are in", action="store_true"),
    arg("--blocked-by", "only those that wait on this task", type=task_id, metavar="TASK"),
    arg("--parent", "only its subtasks", type=task_id, dest="parent_id", metavar="TASK"),
    arg("--query -q", "words in its text", dest="q"),
)
DEPENDENTS = (
    field(
        "--reconnect",
        "what waits on it then waits on its blockers",
        action="store_const",
        const="reconnect",
        dest="dependents",
    ),
    field(
        "--cascade",
        "also delete its subtasks and all that waits on it",
        action="store_const",
        const="cascade",
        dest="dependents",
    ),
)
SHIPPING = (
    field("--message -m", "the commit's (default: the task's title)"),
    field("--worktree-id", "where a repository has several (default: its newest)", type=int),
    field("--accept", "accept the changes to its tests that were shown with this fingerprint", metavar="FINGERPRINT"),
    NO_WAIT,
)
OTHER = arg("other", "the other task's id", type=task_id)


def changes(api: Api, options: Options) -> JsonObject:
    body = given(options, "title", "description", "status", "priority", "deadline", "harness_id", "summary")
    body |= given(options, "tags", "add_tags", "remove_tags", "parent_id", "force")
    if "budget" in options:
        body["budget"] = options.budget.strip().removeprefix("$") or None
    if "repository" in options:
        body["repository_ids"] = [repository_id(api, name) for name in options.repository if name]
    if "group" in options:
        body["group_id"] = group_id(api, options.group) if options.group else None
    if "step" in options:
        body["next_steps"] = [
            {"text": step.removeprefix("[x] "), "done": step.startswith("[x] ")} for step in options.step if step
        ]
    return body


def narrowing(api: Api, options: Options) -> JsonObject:
    query = given(options, "status", "stage", "priority", "tag", "person", "blocked_by", "parent_id", "q")
    repository = repository_id(api, options.repository) if options.repository else None
    return query | {"repository_id": repository, "here": here() if options.here else None}


def show_updates(updates: list[JsonObject], markdown: bool) -> str:
    lines = []
    for each in updates:
        if "message" not in each:
            lines.append(f"Commits behind {each['base']}: {each['behind']}. {each['notice']}".strip())
        elif each["checkpoint_id"]:
            lines += [each["message"], f"Undo with: agentic checkpoint restore {each['checkpoint_id']}"]
        else:
            lines += [each["message"], *[f"Follow it with: agentic run stream {each['run_id']}"] * bool(each["run_id"])]
    return "\n".join(lines) or "The task has no worktree."


def show_landed(result: JsonObject | list[JsonObject], markdown: bool) -> str:
    return show_progress(result, markdown) if isinstance(result, list) else show_procedure(result, markdown)


def show_links(links: JsonObject, markdown: bool) -> str:
    return show_tables(links, markdown).strip() or "No dependencies."


@verb(
    arg("--status", "one, or several with commas"),
    arg("--stage", "where its work is, such as asking, failed or ready_to_review; one, or several with commas"),
    *FILTERS,
    *PAGED,
    show=show_tasks,
)
def list_(api: Api, options: Options) -> object:
    """List tasks, last changed first."""
    return listed_at_once(api, options, "/tasks", **narrowing(api, options))


@verb(*FILTERS, *PAGED, show=show_tasks)
def ready(api: Api, options: Options) -> object:
    """List the tasks that nothing blocks and nobody has started, best first."""
    return listed_at_once(api, options, "/tasks/ready", **narrowing(api, options))


@verb(arg("--within-days", "default: 7", type=int, metavar="N"), *FILTERS, *PAGED, show=show_tasks)
def deadlines(api: Api, options: Options) -> object:
    """List the deadlines that are coming up, overdue ones first."""
    return listed(api, options, "/tasks/deadlines", within_days=options.within_days, **narrowing(api, options))


@verb(TASK, show=show_task)
def get(api: Api, options: Options) -> object:
    """Show a task with its checks, links, comments, worktrees and latest runs."""
    return api.get(f"/tasks/{options.task}")


@verb(
    arg("line", "in place of --title: 'Fix login #bug !high due:fri'", nargs="*"),
    *OWN,
    *SHARED,
    *(arg(f"--{kind}", "repeat it", action="append", default=[], metavar="TEXT") for kind in CHECK_KINDS),
    field(
        "--after",
        "a task that must be done first; repeat it",
        action="append",
        type=task_id,
        dest="before_ids",
        metavar="TASK",
    ),
    field(
        "--before",
        "a task that waits on this one; repeat it",
        action="append",
        type=task_id,
        dest="after_ids",
        metavar="TASK",
    ),
    field("--person", "someone it involves; repeat it", action="append", dest="people", metavar="NAME"),
    field("--requested-by", "who asked for it; repeat it", action="append", dest="requesters", metavar="NAME"),
    field("--github-url", "import it from an issue, a pull request or a commit", metavar="URL"),
    field("--slack-url", "import it from a thread, which an agent then names and summarises", metavar="URL"),
    field("--again", "import it although a task has it already", action="store_true"),
    field("--workflow", "enroll it in this workflow", metavar="NAME"),
    field("--atomic", "refuse a vague task, and list all that is wrong", action="store_true"),
    show=show_task,
)
def create(api: Api, options: Options) -> object:
    """Create a task. In a registered repository, it is linked to that."""
    checks = [{"kind": kind, "text": text} for kind in CHECK_KINDS for text in getattr(options, kind)]
    body = changes(api, options) | given(options, "before_ids", "after_ids", "people", "requesters", "atomic")
    body |= given(options, "github_url", "slack_url", "again", "workflow")
    task = api.post("/tasks", {**body, "line": " ".join(options.line), "checks": checks, "here": here()})
    say_if_not_registered(task["repository_ids"] or "repository_ids" in body)
    if task["fetch_error"]:
        raise Failure(f"{task['fetch_error']} Task {task['id']} is kept, and filled in once its item is fetched.", task)
    return task


@verb(
    TASK,
    *OWN,
    *SHARED,
    *EDITS,
    field("--summary", "where the task stands", type=text_or_stdin),
    field("--step", "a next step, with '[x] ' first if done; repeat it. Replaces the list", action="append"),
    show=show_task,
)
def update(api: Api, options: Options) -> object:
    """Change the fields that you give."""
    if not (body := changes(api, options)).keys() - {"force"}:
        raise Failure("Name a field to change; “agentic task update --help” lists them.")
    return api.patch(f"/tasks/{options.task}", body)


@verb(
    arg("ids", "the tasks' ids", type=task_id, nargs="+", metavar="task"),
    *SHARED,
    *EDITS,
    field("--approve", action="store_true"),
    field("--delete", action="store_true"),
    *DEPENDENTS,
    show=show_undoable,
)
def batch(api: Api, options: Options) -> object:
    """Change several tasks: all of them, or none."""
    return api.post("/tasks/batch", changes(api, options) | given(options, "ids", "approve", "delete", "dependents"))


@verb(
    arg("task", "this one (default: the best that is ready)", type=task_id, nargs="?"),
    arg("--by", "a name to note as the claimer", default=""),
    *FILTERS,
    show=show_task,
)
def claim(api: Api, options: Options) -> object:
    """Start a ready task that no other caller gets. Exits 1 if there is none."""
    return api.post("/tasks/claim", {"task_id": options.task, "by": options.by}, **narrowing(api, options))


@verb(TASK, show=show_task)
def approve(api: Api, options: Options) -> object:
    """Close a task whose checks are all met, which frees those that wait on it."""
    return api.post(f"/tasks/{options.task}/approve")


@verb(
    TASK,
    arg("--scope", "base (the default), seen, run:ID or landing:ID"),
    arg("--patch", "with the changed lines", action="store_true"),
    show=show_diff,
)
def diff(api: Api, options: Options) -> object:
    """List the changed files, with those that are not committed."""
    return api.get(f"/tasks/{options.task}/diff", **given(options, "scope", "patch"))


@verb(
    arg("task", "default: every open task", type=task_id, nargs="?"),
    show=table("task_id", "other_task_id", "branch", "files"),
)
def conflicts(api: Api, options: Options) -> object:
    """List where work would conflict with its base or with another task's."""
    return api.get("/conflicts", task_id=options.task)


@verb(TASK, show=table("level", "task_id", "title", "state", "stacked_on"))
def stacked(api: Api, options: Options) -> object:
    """List the stack of unlanded work that a task is in, in the order of landing."""
    return api.get(f"/tasks/{options.task}/stacked")


@verb(TASK, NO_WAIT, show=show_procedure)
def verify(api: Api, options: Options) -> object:
    """Run the task's check commands in its worktree, and wait. Exits 1 on a failure."""
    return outcome(api, options, "/verifications", api.post(f"/tasks/{options.task}/verify"))


@verb(TASK, show=show_test_changes)
def test_changes(api: Api, options: Options) -> object:
    """Show the changes to the task's tests and checks that land only once a person has accepted them."""
    return api.get(f"/tasks/{options.task}/test-changes")


@verb(
    arg("tasks", "the task's id, or several; in its worktree or run, a dot", type=task_id, nargs="+", metavar="task"),
    *SHIPPING,
    field("--method", "squash, merge or rebase (default: the repository's)"),
    field(
        "--push", "push it to the base's remote (default: the repository's way)", action=argparse.BooleanOptionalAction
    ),
    show=show_landed,
)
def land(api: Api, options: Options) -> object:
    """Combine the work with its base, run the checks on that, advance the branch and close the task.

    Several tasks are all queued first, each after its blockers. It exits 1 if any of them did not land.
    """
    if len(options.tasks) > 1:
        if given(options, "message", "worktree_id", "accept"):
            raise Failure("--message, --worktree-id and --accept are for one task; land that one by itself.")
        return land_together(api, options, options.tasks, given(options, "method", "push"))
    body = given(options, "message", "method", "worktree_id", "accept", "push")
    return outcome(api, options, "/landings", start_landing(api, options.tasks[0], body))


@verb(
    TASK,
    field("--title", "default: the agent's draft, else the task's"),
    field("--body", "its description; - reads it from standard input", type=text_or_stdin),
    field("--draft", "open it as a draft", action="store_true", dest="is_draft"),
    field("--reviewer", "a login or organisation/team; repeat it", action="append", dest="reviewers", metavar="NAME"),
    field("--label", "repeat it", action="append", dest="labels", metavar="LABEL"),
    field("--project", "for a fork: where it goes (default: as last time, else upstream)", metavar="OWNER/NAME"),
    arg("--preview", "only show what would be published", action="store_true"),
    *SHIPPING,
    show=show_pull_request,
)
def pr(api: Api, options: Options) -> object:
    """Commit and push the work, and open its pull request unless it has one. On a terminal it shows that first."""
    body = given(
        options, "message", "worktree_id", "accept", "title", "body", "is_draft", "reviewers", "labels", "project"
    )
    preview = preview_of(api, options.task, body, may_wait=not options.no_wait)
    if options.preview:
        return preview
    ask_to_open(preview)
    body["expected"] = preview["fingerprint"]
    return outcome(api, options, "/landings", api.post(f"/tasks/{options.task}/pull-request", body))


@verb(
    TASK,
    field("--worktree-id", "where a repository has several (default: its newest)", type=int),
    arg("--dry-run", "only say how far behind it is, as last fetched", action="store_true"),
    show=show_updates,
)
def sync(api: Api, options: Options) -> object:
    """Fetch the base and merge it into the task's worktree. A conflict is handed to the agent."""
    path = f"/tasks/{options.task}/sync"
    return api.get(path) if options.dry_run else api.post(path, given(options, "worktree_id"))


@verb(TASK, REVERT_MESSAGE, NO_WAIT, show=show_procedure)
def revert(api: Api, options: Options) -> object:
    """Undo the task's latest landing with a new commit, which is pushed if that was, and reopen the task."""
    return outcome(api, options, "/landings", api.post(f"/tasks/{options.task}/revert", given(options, "message")))


@verb(
    TASK,
    OTHER,
    arg("--relation", "before: the other must be done first; after (the default): it follows", default="after"),
    arg("--reason", default=""),
    show=show_links,
)
def link(api: Api, options: Options) -> object:
    """Make one task wait on another."""
    return api.post(
        f"/tasks/{options.task}/dependencies", {"related_id": options.other, **given(options, "relation", "reason")}
    )


@verb(TASK, OTHER)
def unlink(api: Api, options: Options) -> None:
    """Remove the link between two tasks."""
    api.delete(f"/tasks/{options.task}/dependencies/{options.other}")
    say(f"Unlinked tasks {options.task} and {options.other}.")


@verb(TASK, show=show_links)
def deps(api: Api, options: Options) -> object:
    """List the tasks that come before and after."""
    return api.get(f"/tasks/{options.task}/dependencies")


@verb(
    arg("source", "the task that goes", type=task_id),
    arg("target", "the task that stays", type=task_id),
    show=show_undoable,
)
def merge(api: Api, options: Options) -> object:
    """Merge one task into another."""
    return api.post(f"/tasks/{options.target}/merge", {"source_id": options.source})


@verb(
    TASK,
    arg("--after", "the task that comes first", type=task_id, required=True, dest="after_id", metavar="TASK"),
    arg(
        "--before", "the task that waits on that one now", type=task_id, required=True, dest="before_id", metavar="TASK"
    ),
    field("--after-reason"),
    field("--before-reason"),
    show=show_undoable,
)
def wire(api: Api, options: Options) -> object:
    """Put a task between two that are linked."""
    return api.post(
        f"/tasks/{options.task}/wire", given(options, "after_id", "before_id", "after_reason", "before_reason")
    )


@verb(TASK, *DEPENDENTS)
def delete(api: Api, options: Options) -> None:
    """Delete a task, after saving a checkpoint of each worktree."""
    say(
        show_undoable(
            api.post("/tasks/batch", {"ids": [options.task], "delete": True, **given(options, "dependents")}), False
        )
    )


@verb(TASK, show=show_task)
def restore(api: Api, options: Options) -> object:
    """Bring back a deleted task, whole."""
    return api.post(f"/tasks/{options.task}/restore")


@verb(TASK, *PAGED, show=table("created_at", "client", "actor", "message"))
def timeline(api: Api, options: Options) -> object:
    """List what happened to a task, newest first."""
    return listed(api, options, f"/tasks/{options.task}/timeline")
