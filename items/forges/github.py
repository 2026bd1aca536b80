"""GitHub as a forge."""

import contextlib
from collections.abc import Sequence
from urllib.parse import urlencode

from items.errors import FetchFailed, Unanswered
from items.forges import github_logs, github_stamps
from items.forges.base import Head
from items.models import Item
from items.references import github_repository_of
from items.sources.base import documented_shape
from items.sources.github import repository_path
from items.sources.github_client import GitHub
from tasks.lib.json_types import JsonObject


class GitHubForge:
    """Implements `Forge`, which says what each method does."""

    name = "GitHub"
    template_paths: Sequence[str] = tuple(
        f"{folder}pull_request_template{ending}"
        for folder in (".github/", "", "docs/")
        for ending in (".md", ".txt", "")
    )

    def project_of(self, remote_url: str) -> str:
        return github_repository_of(remote_url)

    def require_token(self) -> None:
        GitHub().require_token()

    def parent_of(self, project: str) -> str:
        with documented_shape(self.name):
            return GitHub().one(f"/repos/{project}", lambda found: found.get("parent", {}).get("full_name", ""))

    def find_pull_request(self, project: str, head: Head) -> str:
        # The filter names only the owner, who may have both the project and a fork of it.
        def url_if_ours(pull: JsonObject) -> str:
            source, target = pull["head"]["repo"], pull["base"]["repo"]
            return pull["html_url"] if source and (source["id"] != target["id"]) == _is_fork(project, head) else ""

        query = urlencode({"state": "open", "head": _label(head)})
        with documented_shape(self.name):
            return next(filter(None, GitHub().each(f"/repos/{project}/pulls?{query}", url_if_ours)), "")

    def open_pull_request(self, project: str, head: Head, base: str, title: str, body: str, is_draft: bool) -> str:
        fields = {"title": title, "body": body, "head": head.branch, "base": base, "draft": is_draft}
        if _is_fork(project, head):
            fields["head"] = _label(head)
            if _owner(head.project).lower() == _owner(project).lower():
                fields["head_repo"] = head.project
        try:
            with documented_shape(self.name):
                return GitHub().request("POST", f"/repos/{project}/pulls", json=fields).json()["html_url"]
        except FetchFailed:
            with contextlib.suppress(FetchFailed):  # The first failure says more.
                if url := self.find_pull_request(project, head):
                    return url
            raise

    def read_body(self, pull_request: Item) -> str:
        with documented_shape(self.name):
            return GitHub().one(_path(pull_request), lambda pull: pull["body"] or "")

    def edit(self, pull_request: Item, *, title: str = "", body: str | None = None, base: str = "") -> None:
        given = {"title": title or None, "body": body, "base": base or None}
        if fields := {name: value for name, value in given.items() if value is not None}:
            GitHub().request("PATCH", _path(pull_request), json=fields)

    def request_reviews(self, pull_request: Item, reviewers: Sequence[str]) -> None:
        if names := [each.removeprefix("@") for each in reviewers]:
            fields = {
                "reviewers": [each for each in names if "/" not in each],
                "team_reviewers": [each.partition("/")[2] for each in names if "/" in each],
            }
            GitHub().request("POST", f"{_path(pull_request)}/requested_reviewers", json=fields)

    def add_labels(self, pull_request: Item, labels: Sequence[str]) -> None:
        if labels:
            GitHub().request("POST", f"{_path(pull_request, 'issues')}/labels", json={"labels": list(labels)})

    def merge(self, pull_request: Item, commit: str, method: str) -> None:
        path = _path(pull_request)
        try:
            GitHub().request("PUT", f"{path}/merge", json={"sha": commit, "merge_method": method})
        except Unanswered:
            with documented_shape(self.name):  # Perhaps only the answer was lost.
                if GitHub().one(path, lambda pull: pull["merged_at"] and pull["head"]["sha"]) != commit:
                    raise

    def explain_failure(self, pull_request: Item, job: JsonObject) -> str:
        return github_logs.explain_failure(pull_request, job)

    def stamps(self, items: Sequence[Item]) -> dict[int, str]:
        return github_stamps.stamps(items)


def _path(pull_request: Item, route: str = "pulls") -> str:
    return f"{repository_path(pull_request)}/{route}/{pull_request.metadata['number']}"


def _is_fork(project: str, head: Head) -> bool:
    return head.project.lower() != project.lower()


def _owner(project: str) -> str:
    return project.partition("/")[0]


def _label(head: Head) -> str:
    return f"{_owner(head.project)}:{head.branch}"
