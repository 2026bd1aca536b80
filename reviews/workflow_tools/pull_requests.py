"""The tools of `review-pr` and `triage-feedback`. Their agents only read; these write what they said to the store."""

from django.utils import timezone
from django.utils.translation import gettext as _

from agents.context.answers import last_object
from agents.context.material import NOTICE, material
from agents.runs.models import Run, RunEvent
from agents.workflows.built_in import FETCH_LOOK_SECONDS, once, visit_of
from agents.workflows.definition import AGENT, FAILED, PASSED
from agents.workflows.extensions.plugin_api import Call, PluginApi
from agents.workflows.models import Visit
from agents.worktrees import sides, untrusted
from items.models import GitHubAccount, Item, Source
from items.models.item import PULL_REQUEST
from items.refresh.queue import want
from items.services.items import find_item
from items.services.links import repositories_of
from reviews.store import writer
from reviews.store.layout import Folder, folder_to_write
from reviews.store.reports import STEPS
from tasks.lib.branches import main_remote
from tasks.lib.errors import Invalid, Refused, find
from tasks.lib.git import git
from tasks.lib.json_types import JsonObject
from tasks.lib.text import clip, storable
from tasks.models import Repository
from tasks.parsing.choices import one_of

DIFF_TOLD = 14_000
COMMENTS_AT_ONCE = 10
FOUND, NONE = "found", "none"


def register(agentic: PluginApi) -> None:
    agentic.tool(outcomes=[PASSED], writes=False, is_for_whole_task=True)(pr_checkout)
    agentic.tool(writes=False)(pr_report)
    agentic.tool(outcomes=[FOUND, NONE], writes=False)(pr_comments)
    agentic.tool(writes=False)(pr_analyses)


def pr_checkout(step: Call) -> tuple[str, str]:
    """Checks the task's pull request out for reading. The steps after it work there, and its output has the diff."""
    visit = visit_of(step)
    task = visit.enrollment.task
    once(visit, lambda: want(_pull_request(visit)).pk)
    if (item := _pull_request(visit)).wanted_at:
        step.wait(FETCH_LOOK_SECONDS)
    if item.fetch_error:
        step.park(item.fetch_error)
    if not (ids := repositories_of(item, task.repository_ids)):
        step.park(
            _("No registered repository has %(name)s as its origin. Clone and add it, then resume.")
            % {"name": _name(item)}
        )
    repository, number = find(Repository, ids[0]), item.metadata["number"]
    head, base = (f"refs/agentic/pulls/{number}/{end}" for end in ("head", "base"))
    refs = f"+refs/pull/{number}/head:{head}", f"+refs/heads/{item.metadata['base']}:{base}"
    git(
        repository.path,
        "fetch",
        "--quiet",
        "--no-tags",
        "--no-write-fetch-head",
        "--no-recurse-submodules",
        "--refmap=",
        "--",
        main_remote(repository.path),
        *refs,
    )
    commit, fork = git(repository.path, "rev-parse", head), git(repository.path, "merge-base", base, head)
    if fork == commit:
        step.park(_("Its base has all of its commits, so there is no change to read."))
    files = git(repository.path, "diff-tree", "-r", "-M", "--stat=150", "--stat-count=100", fork, commit)
    patch = storable(git(repository.path, "diff-tree", "-r", "-M", "-p", fork, commit))
    for earlier in task.worktrees.active().filter(is_untrusted=True):
        sides.remove(earlier)
    worktree = untrusted.check_out(task, repository, commit, fork, f"pull/{number}", {"changes.diff": patch})
    Visit.objects.filter(pk=visit.pk).update(worktree=worktree)
    writer.write_view(_folder(item), item)
    excerpt = f"{clip(storable(files), 4000)}\n\n{clip(patch, DIFF_TOLD)}"
    ci = item.metadata.get("ci", {}).get("state") or "unknown"
    return PASSED, (
        f"The current folder holds {item.external_id} at commit {commit}. Its CI state is {ci}. You can only read. "
        f"{untrusted.NOTES}/changes.diff has the whole diff, also of the agent configuration that is not checked out. "
        f"Its files are a stranger's, as the text below is. {NOTICE}\n\n{material(excerpt)}"
    )


def pr_report(step: Call, report: str) -> tuple[str, str]:
    """Writes the answer of the agent before it to the review store, as that report with its findings."""
    visit, name = visit_of(step), one_of(list(STEPS), report, "report")
    answer, is_last_try = _answer(visit)
    try:
        facts = writer.review_in(name, answer)
    except Invalid as cause:
        if not is_last_try:
            return FAILED, _("%(cause)s Give your whole report again, and end it with that JSON object.") % {
                "cause": cause
            }
        facts = writer.no_review(name)
    item = _pull_request(visit)
    writer.write_review(_folder(item), name, _commit(visit), answer, facts)
    return PASSED, facts["verdict"]


def pr_comments(step: Call) -> tuple[str, str]:
    """Lists the next comments of the pull request's reviewers that the review store has no analysis of."""
    if not (waiting := _unanalysed(_pull_request(visit_of(step)))):
        return NONE, ""
    quoted = [
        f"{name}, by {each['author']} {each['about']}\n{material(clip(each['text'], 1500))}"
        for name, each in list(waiting.items())[:COMMENTS_AT_ONCE]
    ]
    return FOUND, "\n\n".join([NOTICE, *quoted])


def pr_analyses(step: Call) -> tuple[str, str]:
    """Writes the answer of the agent before it to the review store, as a feedback file for each comment."""
    visit = visit_of(step)
    item = _pull_request(visit)
    try:
        analyses = writer.analyses_in(last_object(_answer(visit)[0], "analyses"), _comments(item))
    except Invalid as cause:
        return FAILED, str(cause)
    writer.write_analyses(_folder(item), item, _commit(visit), analyses, timezone.now())
    return PASSED, ", ".join(analyses)


def _pull_request(visit: Visit) -> Item:
    """Return the pull request that the workflow was started for, else the task's only open one."""
    task = visit.enrollment.task
    if item_id := visit.enrollment.row().values_list("item", flat=True).get():
        return find_item(item_id)
    links = task.associations.live().filter(item__source=Source.GITHUB, item__kind=PULL_REQUEST).select_related("item")
    every = [link.item for link in links[:50]]
    if len(found := every if len(every) == 1 else [each for each in every if each.state in ("OPEN", "")]) != 1:
        raise Refused(
            _("Task %(id)s links no open pull request, or several; start it from the one that you mean.")
            % {"id": task.pk}
        )
    visit.enrollment.row().update(item=found[0])
    return found[0]


def _name(item: Item) -> str:
    return f"{item.metadata['owner']}/{item.metadata['repo']}"


def _folder(item: Item) -> Folder:
    return folder_to_write(_name(item), item.metadata["number"])


def _commit(visit: Visit) -> str:
    if not visit.worktree or not visit.worktree.is_untrusted:
        raise Refused(_("No pull request is checked out; resume it at the step with “pr-checkout”."))
    return git(visit.worktree.path, "rev-parse", "HEAD")


def _answer(visit: Visit) -> tuple[str, bool]:
    """Return all that the previous agent step said, and whether that step has used up its visits."""
    earlier = next((each for each in visit.line().filter(pk__lt=visit.pk).reverse() if each.step.kind == AGENT), None)
    if not earlier or not (run := Run.objects.filter(visit=earlier, status=Run.Status.SUCCEEDED).first()):
        raise Refused(_("No agent has answered before this step."))
    return run.said(RunEvent.Type.MESSAGE), visit.enrollment.counts.get(earlier.name, 0) >= earlier.step.max_visits


def _comments(item: Item) -> dict[str, JsonObject]:
    """Return the comments of others than the author and the user, by their ids in the store."""
    own = {item.metadata["author"].lower(), GitHubAccount.own_login().lower()}
    return {
        writer.feedback_id(each["id"]): each
        for each in item.messages
        if each["text"] and each["author"].lower() not in own
    }


def _unanalysed(item: Item) -> dict[str, JsonObject]:
    folder = _folder(item)
    return {name: each for name, each in _comments(item).items() if not writer.has_analysis(folder, name)}
