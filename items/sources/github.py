"""Fetches issues, pull requests and commits from GitHub."""

import contextlib
import re
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

from django.utils import timezone
from django.utils.translation import gettext as _

from items.errors import FetchFailed
from items.models import GitHubAccount
from items.models.item import COMMIT, PULL_REQUEST, Item, Message
from items.options import GITHUB_LOGIN
from items.references import GITHUB_PATH, Reference, github_host, github_reference
from items.sources.base import Fetched, Participant, Progress, documented_shape
from items.sources.github_ci import read_ci
from items.sources.github_client import GitHub
from tasks.lib.json_types import JsonObject

GHOST = "ghost"
MAX_FILES = 100
# Raise this when a trimmed answer gains a field. An ETag would otherwise keep the stored answer that lacks it.
FORM = 2
MEMBERS = ("OWNER", "MEMBER", "COLLABORATOR")
# GitHub does not show HTML comments, so they are where text meant only for an agent would hide. Code keeps them.
HIDDEN = re.compile(r"(^```(?:(?!^```).)*+^```|`[^`\n]*`)|<!--(?:(?!-->|<!--).)*+-->", re.S | re.M)


def fetch(item: Item, progress: Progress) -> Fetched:
    github = GitHub(_known_pages(item), progress)
    with documented_shape("GitHub"):
        fetched = _commit(github, item) if item.kind == COMMIT else _conversation(github, item)
    fetched.sync = {"pages": github.seen, "form": FORM}
    return fetched


def current_reviewers(item: Item) -> list[JsonObject]:
    github, path = GitHub(_known_pages(item)), f"{repository_path(item)}/pulls/{item.metadata['number']}"
    with documented_shape("GitHub"):
        return _reviewers(github.one(path, trim_issue), list(github.each(f"{path}/reviews", _trim_comment)))


def learn_own_login() -> None:
    """Ask GitHub whose token it is, at most once an hour, and not if a setting names the login."""
    github, is_fresh = GitHub(), GitHubAccount.objects.filter(fetched_at__gt=timezone.now() - timedelta(hours=1))
    if github.service.secrets and not GITHUB_LOGIN.get() and not is_fresh.exists():
        with contextlib.suppress(FetchFailed), documented_shape("GitHub"):
            GitHubAccount.objects.update_or_create(pk=1, defaults={"login": github.one("/user", _login)[:100]})


def repository_path(item: Item) -> str:
    if item.metadata["host"] != github_host():
        raise FetchFailed(
            _("It is on %(host)s, but Settings name the API of %(other)s.")
            % {"host": item.metadata["host"], "other": github_host()}
        )
    return f"/repos/{item.metadata['owner']}/{item.metadata['repo']}"


def reference_at(html_url: str) -> Reference | None:
    found = GITHUB_PATH.fullmatch(urlsplit(html_url).path)
    return github_reference(**found.groupdict()) if found else None


def trim_issue(issue: JsonObject) -> JsonObject:
    """Return the fields that we use of an issue or a pull request, without those that change by themselves."""
    merged_at = issue.get("merged_at") or (issue.get("pull_request") or {}).get("merged_at")
    labels = (each if isinstance(each, str) else each.get("name") for each in issue.get("labels") or [])
    return {
        "number": int(issue["number"]),
        "title": issue["title"].strip(),
        "body": _shown(issue.get("body")),
        "html_url": issue.get("html_url") or "",
        "state": "MERGED" if merged_at else issue["state"].upper()[:10],
        "state_reason": issue.get("state_reason"),
        "is_pull": "pull_request" in issue or "head" in issue,
        "is_draft": bool(issue.get("draft")),
        "merged_at": merged_at,
        "merge_sha": issue.get("merge_commit_sha") if merged_at else None,
        "created_at": issue.get("created_at"),
        "closed_at": issue.get("closed_at"),
        "author": _login(issue.get("user")),
        "assignees": [_login(each) for each in issue.get("assignees") or []],
        "labels": list(filter(None, labels)),
        "branch": (issue.get("head") or {}).get("ref"),
        "head_sha": (issue.get("head") or {}).get("sha"),
        "head_project": ((issue.get("head") or {}).get("repo") or {}).get("full_name", ""),
        "has_conflict": None if issue.get("mergeable") is None else not issue["mergeable"],
        "base": (issue.get("base") or {}).get("ref"),
        "requested": [_login(each) for each in issue.get("requested_reviewers") or []],
        "teams": [each["slug"] for each in issue.get("requested_teams") or []],
    }


def _known_pages(item: Item) -> JsonObject | None:
    return item.sync.get("pages") if item.sync.get("form") == FORM else None


def _conversation(github: GitHub, item: Item) -> Fetched:
    base, number = repository_path(item), item.metadata["number"]
    # A link may say “pull” of an issue, and the other way round. The issues route answers for both.
    is_pull = item.kind == PULL_REQUEST and bool(item.fetched_at)
    issue = github.one(f"{base}/{'pulls' if is_pull else 'issues'}/{number}", trim_issue)
    reference = reference_at(issue["html_url"])
    if reference:  # The issue may have moved.
        base, number = "/repos/{owner}/{repo}".format_map(reference.metadata), reference.metadata["number"]
    if issue["is_pull"] and not is_pull:
        issue = github.one(f"{base}/pulls/{number}", trim_issue)
    comments = list(github.each(f"{base}/issues/{number}/comments", _trim_comment))
    facts = {name: value for name, value in issue.items() if name not in ("title", "body", "html_url", "is_pull")}
    if issue["is_pull"]:
        reviews = list(github.each(f"{base}/pulls/{number}/reviews", _trim_comment))
        comments += [each for each in reviews if each["at"] and (each["text"] or each["state"] != "commented")]
        comments += github.each(f"{base}/pulls/{number}/comments", _trim_comment)
        facts["reviewers"] = _reviewers(issue, reviews)
        if issue["state"] == "OPEN" and issue["head_sha"]:
            facts["ci"] = read_ci(github, f"{base}/commits/{issue['head_sha']}")
    messages = [
        Message(id=each["id"], author=each["author"], at=each["at"], text=each["text"], about=each["about"])
        for each in sorted(comments, key=lambda each: each["at"])
    ]
    people = [(issue["author"], "author"), *((each, "assignee") for each in issue["assignees"])]
    people += [(each["login"], "reviewer") for each in facts.get("reviewers", []) if not each["is_team"]]
    people += [(each["author"], "commenter") for each in messages]
    began_at = datetime.fromisoformat(issue["created_at"]) if issue["created_at"] else None
    return Fetched(issue["title"], issue["body"], messages, facts, issue["state"], began_at, _humans(people), reference)


def _commit(github: GitHub, item: Item) -> Fetched:
    commit = github.one(f"{repository_path(item)}/commits/{item.metadata['sha']}", _trim_commit)
    title, _line, body = commit["message"].partition("\n")
    return Fetched(
        title,
        body.strip(),
        metadata={name: commit[name] for name in ("author", "files", "created_at")},
        began_at=datetime.fromisoformat(commit["created_at"]) if commit["created_at"] else None,
        participants=_humans([(commit["login"], "author")]),
        reference=reference_at(commit["html_url"]),
    )


def _trim_commit(commit: JsonObject) -> JsonObject:
    login, written = _login(commit.get("author")), commit["commit"]["author"] or {}
    files = commit.get("files", [])[:MAX_FILES]
    return {
        "html_url": commit["html_url"],
        "message": commit["commit"]["message"],
        "login": login,
        "author": written.get("name", GHOST) if login == GHOST else login,
        "created_at": written.get("date"),
        "files": [
            {"path": each["filename"], "added": each["additions"], "removed": each["deletions"]} for each in files
        ],
    }


def _trim_comment(comment: JsonObject) -> JsonObject:
    """Return the fields that we use of a comment, a review or a line comment. A draft review has no time."""
    state = comment.get("state", "").lower().replace("_", " ")
    place = ":".join(str(each) for each in (comment.get("path"), comment.get("original_line")) if each)
    at = comment.get("submitted_at") if state else comment["created_at"]
    return {
        "id": f"{'review' if state else 'line' if place else 'comment'}-{comment['id']}",
        "author": _login(comment.get("user")),
        "at": datetime.fromisoformat(at).astimezone(UTC).isoformat() if at else "",
        "text": _shown(comment.get("body")),
        "about": place or state,
        "state": state,
        "commit": comment.get("commit_id") or "",
        "is_member": comment.get("author_association") in MEMBERS,
    }


def _reviewers(pull: JsonObject, reviews: list[JsonObject]) -> list[JsonObject]:
    """Return the reviewers with their states. A later comment does not take a verdict back."""
    verdicts: dict[str, JsonObject] = {}
    for review in reviews:
        if review["at"] and (review["state"] != "commented" or review["author"] not in verdicts):
            verdicts[review["author"]] = review
    verdicts.pop(pull["author"], None)
    verdicts |= {login: {"is_member": verdicts.get(login, {}).get("is_member")} for login in pull["requested"]}
    people = [_reviewer(login, review) for login, review in verdicts.items()]
    return people + [_reviewer(team, {}, is_team=True) for team in pull["teams"]]


def _reviewer(login: str, review: JsonObject, is_team: bool = False) -> JsonObject:
    is_message = review.get("text") or review.get("state") != "commented"
    return {
        "login": login,
        "state": review.get("state", "requested"),
        "is_team": is_team,
        "review_id": review.get("id", "") if is_message else "",
        "commit": review.get("commit", ""),
        # Anyone can review a public pull request.
        "is_member": bool(review.get("is_member")),
    }


def _login(user: JsonObject | None) -> str:
    """Return an account's login. GitHub gives null for a deleted account."""
    login = user["login"] if user else GHOST
    return f"{login.removesuffix('[bot]')}[bot]" if user and user.get("type") == "Bot" else login


def _humans(people: list[tuple[str, str]]) -> list[Participant]:
    return [Participant(login, role) for login, role in people if login != GHOST and not login.endswith("[bot]")]


def _shown(body: str | None) -> str:
    return HIDDEN.sub(r"\1", (body or "").replace("\r\n", "\n")).strip()
