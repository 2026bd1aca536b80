"""API routes that preview, open, follow and merge a task's pull requests."""

from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from ninja import Field, Query, Router, Schema, Status

from agents.runs.models import Run
from agents.runs.schemas import RunOut
from reviews.landing.api import ShippingIn
from reviews.landing.models import Landing
from reviews.landing.schemas import LandingDetailOut
from reviews.pull_requests import feedback, services
from reviews.pull_requests.models import TaskPullRequest
from tasks.lib.errors import Invalid, find
from tasks.lib.web.api import Body, Paging
from tasks.models import Task

router = Router(tags=["pull requests"])


class PullRequestIn(ShippingIn):
    # The default of both is the agent's draft, else the task's own text. An open pull request keeps its own.
    title: str = ""
    body: str = ""
    is_draft: bool = False
    # Logins, or `organisation/team`.
    reviewers: list[str] = []
    labels: list[str] = []
    # For a fork: the `owner/name` that it goes to, which is remembered. The first default is the upstream project.
    project: str = ""


class PullRequestTargetOut(Schema):
    worktree_id: int = Field(alias="work.worktree.pk")
    # Where it may go, the default first.
    projects: list[str]
    base: str
    head: str
    # Its open pull request, if it has one.
    url: str | None = Field(None, alias="pull_request.item.url")


class PullRequestPreviewOut(Schema):
    title: str = Field(alias="draft.title")
    body: str = Field(alias="draft.body")
    # The issues that it closes and its checks, which are added below the body.
    footer: str
    targets: list[PullRequestTargetOut]
    # False when each repository has an open pull request, which is only pushed to.
    is_new: bool
    # Whether the agent wrote the text, and whether to wait for that: it is at it, or has not been asked yet.
    is_drafted: bool = Field(alias="draft.is_written")
    is_draft_due: bool = Field(alias="draft.is_due")
    draft_run_id: int | None = Field(None, alias="draft.run.pk")
    fingerprint: str


class TaskPullRequestOut(Schema):
    task_id: int
    worktree_id: int
    item_id: int
    name: str = Field(alias="item.external_id")
    url: str = Field(alias="item.url")
    state: str = Field(alias="item.state")
    # failed, pending, passed or unknown; blank with no CI.
    ci: str
    # What waits for a person, by its kind in the inbox.
    alerts: dict[str, str]
    # How often the agent has been asked to mend its CI with no person's word.
    ci_fixes: int

    @staticmethod
    def resolve_ci(pull: TaskPullRequest) -> str:
        return pull.item.metadata.get("ci", {}).get("state", "")

    @staticmethod
    def resolve_alerts(pull: TaskPullRequest) -> dict[str, str]:
        return {each.kind: str(each) for each in pull.alerts.all()}


class PullRequestChoiceIn(Body):
    # Where the task has several open pull requests.
    item_id: int | None = None

    def pull_request(self, task_id: int) -> TaskPullRequest:
        found = [each for each in services.open_ones(find(Task, task_id)) if self.item_id in (None, each.item_id)]
        if len(found) != 1:
            raise Invalid(_("Name one of the task’s open pull requests by its item’s id."))
        return found[0]


class PullRequestMergeIn(PullRequestChoiceIn):
    # The head that you have seen. If the pull request has moved on, nothing is merged.
    commit: str = ""
    method: str = ""


class PullRequestDraftIn(Body):
    worktree_id: int | None = None


class RemarkOut(Schema):
    id: str
    author: str
    about: str
    text: str
    # Whose it is: ci, reviewer, bot or own.
    source: str
    is_sent: bool
    # A failed job or a reviewer's comment that has not been sent, and whose author has not approved since.
    is_new: bool


class ForwardIn(Body):
    # The default is all that are new.
    ids: list[str] | None = None


@router.get("/pull-requests", response=list[TaskPullRequestOut])
def list_task_pull_requests(
    request: HttpRequest, response: HttpResponse, paging: Query[Paging], task_id: int | None = None
) -> list[TaskPullRequest]:
    """Lists a task's pull requests as last fetched, or every task's open ones."""
    pulls = find(Task, task_id).pull_requests.live() if task_id else TaskPullRequest.objects.open()
    return paging.of(pulls.whole().prefetch_related("alerts"), request, response)


@router.get("/tasks/{task_id}/pull-request", response=PullRequestPreviewOut)
def preview_pull_request(request: HttpRequest, task_id: int, worktree_id: int | None = None) -> services.Preview:
    """Gives what opening the pull request would publish, and where."""
    return services.Preview(find(Task, task_id), worktree_id)


@router.post("/tasks/{task_id}/pull-request/draft", response={201: RunOut})
def draft_pull_request(request: HttpRequest, task_id: int, body: PullRequestDraftIn | None = None) -> Status[Run]:
    """Has an agent draft the title and body from the diff and the repository's template."""
    return Status(201, services.Preview(find(Task, task_id), body.worktree_id if body else None).draft.ask())


@router.post("/tasks/{task_id}/pull-request", response={201: LandingDetailOut})
def open_pull_request(request: HttpRequest, task_id: int, body: PullRequestIn | None = None) -> Status[Landing]:
    """Queues a commit and a push, and opens the branch's pull request unless it has one."""
    return Status(201, services.propose(find(Task, task_id), **(body.given() if body else {})))


@router.get("/tasks/{task_id}/pull-request/feedback", response=list[RemarkOut])
def list_remarks(request: HttpRequest, task_id: int) -> list[feedback.Remark]:
    """Lists the failed CI jobs and the comments of the task's open pull requests, as last fetched."""
    return feedback.remarks_of(task := find(Task, task_id), feedback.pull_requests_of(task))


@router.post("/tasks/{task_id}/pull-request/feedback", response={201: RunOut})
def forward_remarks(request: HttpRequest, task_id: int, body: ForwardIn | None = None) -> Status[Run]:
    """Sends the pull requests' failed CI jobs and comments to the agent, each once."""
    return Status(201, feedback.forward(find(Task, task_id), body.ids if body else None))


@router.post("/tasks/{task_id}/pull-request/fix", response={201: RunOut})
def fix_ci(request: HttpRequest, task_id: int, body: PullRequestChoiceIn | None = None) -> Status[Run]:
    """Sends the failed CI jobs to the agent with their logs, also those that it has had before."""
    pull = (body or PullRequestChoiceIn()).pull_request(task_id)
    return Status(201, feedback.fix_ci(pull.task, pull.item))


@router.post("/tasks/{task_id}/pull-request/merge", response={204: None})
def merge_pull_request(request: HttpRequest, task_id: int, body: PullRequestMergeIn | None = None) -> Status[None]:
    """Merges the pull request. The task closes once that has been fetched."""
    body = body or PullRequestMergeIn()
    services.merge(body.pull_request(task_id), body.commit, body.method)
    return Status(204, None)
