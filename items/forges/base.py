"""The interface of a forge, such as GitHub. Nothing above it knows a forge's routes or field names."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from items.models import Item
from tasks.lib.json_types import JsonObject


@dataclass(frozen=True)
class Head:
    """A pushed branch. Its project, an `owner/name`, may be a fork of the one that the pull request is in."""

    project: str
    branch: str


class Forge(Protocol):
    """A forge's API. A method that fails raises `FetchFailed`, with the forge's own reasons."""

    name: str
    # Where a repository keeps its template for pull requests, the best first. Letter case does not matter.
    template_paths: Sequence[str]

    def project_of(self, remote_url: str) -> str:
        """Return the `owner/name` of a git remote, or "" if it is not on this forge. No request is sent."""

    def require_token(self) -> None:
        """Refuse if the user has given no token."""

    def parent_of(self, project: str) -> str:
        """Return the project that this one is a fork of, or ""."""

    def find_pull_request(self, project: str, head: Head) -> str:
        """Return the URL of the branch's open pull request, whatever its base, or ""."""

    def open_pull_request(self, project: str, head: Head, base: str, title: str, body: str, is_draft: bool) -> str:
        """Open a pull request, and return its URL. One whose answer was lost is found, and not opened twice."""

    def read_body(self, pull_request: Item) -> str:
        """Return the description as it is now, with its hidden comments."""

    def edit(self, pull_request: Item, *, title: str = "", body: str | None = None, base: str = "") -> None:
        """Change the fields that are given."""

    def request_reviews(self, pull_request: Item, reviewers: Sequence[str]) -> None:
        """Ask for reviews. A reviewer is a login, or `organisation/team`."""

    def add_labels(self, pull_request: Item, labels: Sequence[str]) -> None:
        """Add labels, and keep those that it has."""

    def merge(self, pull_request: Item, commit: str, method: str) -> None:
        """Merge by `squash`, `merge` or `rebase`, unless the head is no longer `commit`."""

    def explain_failure(self, pull_request: Item, job: JsonObject) -> str:
        """Return the annotations and the log of a failed job of `metadata["ci"]`, or why they cannot be read."""

    def stamps(self, items: Sequence[Item]) -> dict[int, str]:
        """Return a text for each issue or pull request, by item id, that changes whenever a fetch would bring news.

        An item that the forge cannot or will not stamp is left out. It raises only if fetches would fail too.
        """
