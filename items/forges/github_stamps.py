"""Asks GitHub's GraphQL API, for fifty issues and pull requests at a time, which of them have changed.

A conditional REST request would not do: a pull request's answer embeds its repository, which every push changes.
"""

import hashlib
import json
from collections.abc import Sequence
from datetime import timedelta

from django.utils import timezone

from items.errors import FetchFailed, ServiceFailed, Throttled
from items.models import Item
from items.net import limits
from items.references import github_host
from items.sources.base import documented_shape
from items.sources.github_client import GitHub
from tasks.lib.json_types import JsonObject

# A query costs a point for each hundred connections, and a pull request has two.
AT_ONCE = 50
# Where a part was refused, such as the CI rollup, a stamp may miss news. It then changes this long after each fetch.
TRUST_IF_INCOMPLETE = timedelta(minutes=15)
LARGEST_INT = 2**31 - 1
# `updatedAt` counts whole seconds, and does not move with CI or with a conflict.
FRAGMENT = """
fragment stamp on IssueOrPullRequest {
  ... on Issue { issueState: state updatedAt }
  ... on PullRequest {
    state updatedAt isDraft headRefOid baseRefName mergeable totalCommentsCount
    reviews(last: 1) { totalCount nodes { state updatedAt } }
    statusCheckRollup {
      state
      contexts(last: 1) { checkRunCountsByState { state count } statusContextCountsByState { state count } }
    }
  }
}"""
SUITES = (
    "... on PullRequest { commits(last: 1) { nodes { commit { checkSuites(last: 100) { nodes { databaseId status }"
    " } } } } }"
)
UNDER_WAY = {"EXPECTED", "IN_PROGRESS", "PENDING", "QUEUED", "WAITING"}
PASSING = {"NEUTRAL", "SKIPPED", "SUCCESS"}
HAS_CONFLICT = {"CONFLICTING": True, "MERGEABLE": False}


def stamps(items: Sequence[Item]) -> dict[int, str]:
    """Return the stamps that can be had. Raise only if GitHub's REST API is out of reach too."""
    github, host, found = GitHub(), github_host(), {}
    limits.require_not_held("github", "GitHub")
    ours = [each for each in items if each.metadata["host"] == host and each.metadata["number"] <= LARGEST_INT]
    for start in range(0, len(ours) if github.service.secrets else 0, AT_ONCE):
        batch = ours[start : start + AT_ONCE]
        try:
            with documented_shape("GitHub"):
                data, incomplete = github.query(query_for(batch))
                for item in batch:
                    if node := (data.get(f"item{item.pk}") or {}).get("issueOrPullRequest"):
                        found[item.pk] = _stamp(item, node, f"item{item.pk}" in incomplete)
        except ServiceFailed:
            raise
        except Throttled:
            break
        except FetchFailed:
            continue
    return found


def query_for(items: Sequence[Item]) -> str:
    def field(item: Item) -> str:
        owner, name, number = (json.dumps(item.metadata[each]) for each in ("owner", "repo", "number"))
        selection = f"issueOrPullRequest(number: {number}) {{ ...stamp {SUITES if _awaited_suites(item) else ''} }}"
        return f"item{item.pk}: repository(owner: {owner}, name: {name}) {{ {selection} }}"

    return "query {\n" + "\n".join(map(field, items)) + "\n}" + FRAGMENT


def _stamp(item: Item, node: JsonObject, is_incomplete: bool) -> str:
    """Return a digest of the node, and the time of the last fetch that turned out to be outdated beyond that."""
    facts = {name: value for name, value in node.items() if name not in ("mergeable", "commits")}
    facts["statusCheckRollup"] = _ci(node.get("statusCheckRollup"))
    digest = hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:32]
    is_doubted = is_incomplete and item.fetched_at and timezone.now() - item.fetched_at >= TRUST_IF_INCOMPLETE
    is_outdated = is_doubted or _contradicts(item, node)
    return f"{digest} {item.fetched_at if is_outdated else item.stamp.partition(' ')[2]}"


def _ci(rollup: JsonObject | None) -> object:
    """Return what matters of a commit's CI. One more job that passes while others still run is no news."""
    if not rollup:
        return None
    counts = [(kind, each["state"], each["count"]) for kind, rows in rollup["contexts"].items() for each in rows or []]
    is_under_way = any(count and state in UNDER_WAY for _kind, state, count in counts)
    ignored = UNDER_WAY | PASSING if is_under_way else set()
    return rollup["state"], is_under_way, sorted(each for each in counts if each[2] and each[1] not in ignored)


def _contradicts(item: Item, node: JsonObject) -> bool:
    """Return whether the node knows better than the item about a conflict, or about a workflow that was awaited.

    `mergeable` is not in the digest, since it turns UNKNOWN for a while whenever the base moves.
    """
    if node.get("state") != "OPEN":
        return False
    stored = item.metadata.get("has_conflict")
    commits = [each["commit"] for each in (node.get("commits") or {}).get("nodes") or [] if each]
    suites = [each for commit in commits for each in (commit["checkSuites"] or {}).get("nodes") or [] if each]
    ended = {f"suite-{each['databaseId']}" for each in suites if each["status"] == "COMPLETED"}
    return HAS_CONFLICT.get(node["mergeable"], stored) != stored or bool(ended & _awaited_suites(item))


def _awaited_suites(item: Item) -> set[str]:
    """Return the workflows that CI waits for though none of their jobs runs. The rollup does not show their end."""
    jobs = item.metadata.get("ci", {}).get("jobs", [])
    return {each["id"] for each in jobs if each["id"].startswith("suite-") and each["state"] == "pending"}
