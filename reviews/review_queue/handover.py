"""Hands the user's decisions on a pull request to an agent. Agentic itself posts nothing."""

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from agents.context.material import NOTICE, material
from agents.harnesses.services import choose_harness
from agents.runs.follow_ups import follow_up
from agents.runs.models import Run
from agents.runs.services import start_run
from agents.workflows.services import enroll
from agents.worktrees.commits import is_ancestor
from agents.worktrees.folders import checked_out_at
from agents.worktrees.models import Worktree
from agents.worktrees.services import create_worktree, scratch_folder
from items.models import Association, ItemKey
from items.references import Reference, github_reference
from items.services.imports import import_task, importable
from reviews.options import is_bot
from reviews.review_queue.cards import Card, cards, is_to_carry_out
from reviews.review_queue.lookups import ON_GITHUB
from reviews.review_queue.rows import Facts
from reviews.store import index
from reviews.store.findings import read_findings
from reviews.store.layout import key_of
from tasks.lib.errors import Invalid, Refused, find
from tasks.lib.git import resolve_commit
from tasks.lib.locks import locked
from tasks.models import Task
from tasks.parsing.choices import one_of
from tasks.services.timeline import record

WORKFLOWS = ("review-pr", "triage-feedback")
MOST_CHARACTERS = 4000
MOST_CARDS = 50
SHARE = (
    "Post the findings below, and no others, as one review of {url}. Put each inline at the code that it is about, "
    "or in the review's body if it has no one place. Use your skill for that if you have one, else the `gh` command. "
    "Only comment: neither approve nor request changes. Leave out any that has been posted already."
)
CARRY_OUT = (
    "I have decided on these reviewer comments on {url}. For each marked implement, make the change here. For each "
    "marked decline, change nothing. Then list the reply that I should post to each; post and push nothing yourself. "
    "Last, add the line `executed_at:` with the present UTC time to the frontmatter of each one's file."
)


def pull_request_in(pasted: str) -> tuple[str, int]:
    """Read a repository and a number from a pull request's URL, or from `owner/name#number`."""
    reference = importable(pasted)
    if not reference or "number" not in reference.metadata or "/issues/" in pasted:
        raise Invalid(_("Give a pull request’s URL, or owner/name#number."))
    return f"{reference.metadata['owner']}/{reference.metadata['repo']}", reference.metadata["number"]


def task_for(repository: str, number: int, task_id: int | None = None) -> Task:
    """Return the open task that links a pull request, or import the pull request as a new one."""
    reference = _reference(repository, number)
    if task_id:
        if not Association.objects.live().filter(task=find(Task, task_id), item__keys__key=reference.key).exists():
            raise Invalid(_("Task %(id)s does not link that pull request.") % {"id": task_id})
        return find(Task, task_id)
    with locked("import-pull-request"):
        links = Association.objects.live().filter(item__keys__key=reference.key, task__resolution="")
        link = links.select_related("task").order_by("-is_origin", "-id").first()
        return link.task if link else import_task(reference.url, again=True)


def start(
    repository: str, number: int, workflow: str, task_id: int | None = None, harness_id: str | None = None
) -> Task:
    """Have an agent review a pull request, or analyse its reviewers' comments."""
    name = one_of(WORKFLOWS, workflow, _("Workflow"))
    choose_harness(harness_id)  # First, so that with no agent no task is left behind.
    task = task_for(repository, number, task_id)
    enroll(task, name, harness_id, item_id=ItemKey.objects.get(key=_reference(repository, number).key).item_id)
    return task


def share(repository: str, number: int, task_id: int | None = None, harness_id: str | None = None) -> Run:
    """Ask an agent to post the included findings. While one is already posting the same, return its run."""
    if not (included := [each for each in read_findings(repository, number) if each.is_to_share]):
        raise Refused(_("No finding that still holds is included; tick those to send."))
    task = task_for(repository, number, task_id)
    url = _reference(repository, number).url
    quoted = [
        material(f"[{each.severity}] {each.title}\n{each.description[:MOST_CHARACTERS]}".strip()) for each in included
    ]
    prompt = "\n\n".join([SHARE.format(url=url), NOTICE, *quoted])
    with locked(f"feedback-{task.pk}"):
        under_way = task.runs.active().filter(prompt=prompt).first()
        # In a folder of its own, as it needs no code, and must not be among a stranger's.
        return under_way or start_run(task, prompt, harness_id=harness_id, cwd=scratch_folder(task), view="pr")


def carry_out(repository: str, number: int) -> Run:
    """Give an agent the feedback that is still to be implemented or declined, in the worktree of its branch."""
    own = [card for card in cards(index.current(is_forced=True)) if card.row.key == key_of(repository, number)]
    if not (decided := list(filter(is_to_carry_out, own))):
        raise Refused(_("No feedback of that pull request is decided and still to be carried out."))
    task = task_for(repository, number)
    worktree = _worktree_of(task, decided[0].row.facts)
    quoted = [
        f"{card.decision}: {card.path}\n"
        + material("\n\n".join(f"{name}: {text[:MOST_CHARACTERS]}" for name, text in card.sections.items()))
        for card in decided[:MOST_CARDS]
    ]
    prompt = "\n\n".join([CARRY_OUT.format(url=decided[0].pr_url), NOTICE, *quoted])

    def note(run: Run) -> None:
        if count := sum(map(_is_correction, decided[:MOST_CARDS])):
            words = ngettext(
                "Sent the agent %(count)s reviewer’s comment to implement",
                "Sent the agent %(count)s reviewers’ comments to implement",
                count,
            )
            record("review_sent", words % {"count": count}, task.pk, run_id=run.pk)

    with locked(f"feedback-{task.pk}"):
        return task.runs.active().filter(prompt=prompt).first() or follow_up(task, prompt, worktree, note)


def _is_correction(card: Card) -> bool:
    """Return whether a card has the agent change the work at a person's word, which is an intervention."""
    return card.decision == "implement" and not is_bot(card.author)


def _worktree_of(task: Task, facts: Facts) -> Worktree:
    """Find or make the pull request's worktree, of a local branch only, since a remote one may be a stranger's."""
    branch, own = facts["head_branch"], task.worktrees.active().filter(is_side=False)
    if worktree := (own.filter(branch=branch) if branch else own).first():
        return worktree
    for each in task.linked_repositories if branch and branch != facts["base_branch"] else []:
        tip = resolve_commit(each.path, f"refs/heads/{branch}")
        if tip and (
            not (head := facts["head_sha"]) or (resolve_commit(each.path, head) and is_ancestor(each.path, head, tip))
        ):
            if checked_out_at(each.path, branch):  # Git allows it in one place only. Landing brings the work to it.
                return own.filter(base=branch).first() or create_worktree(task, each.pk, base=branch)
            return create_worktree(task, each.pk, branch)
    cause = _(
        "No repository of task %(id)s has the pull request’s commits in a local branch “%(branch)s”; fetch it first."
    )
    raise Refused(cause % {"id": task.pk, "branch": branch})


def _reference(repository: str, number: int) -> Reference:
    if not ON_GITHUB.fullmatch(repository):
        raise Invalid(_("Name the repository as owner/name."))
    return github_reference(repository.partition("/")[0], repository.partition("/")[2], number, kind="pull")
