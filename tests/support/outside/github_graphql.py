"""The GitHub stand-in's answer to the one GraphQL query that Agentic sends."""

import json
import re
from collections import Counter

FIELD = re.compile(r'(\w+): repository\(owner: "(.+?)", name: "(.+?)"\) \{ issueOrPullRequest\(number: (\d+)\)(.*)')
CONNECTION = re.compile(r"\((?:first|last): \d+\)")
MERGEABLE = {True: "MERGEABLE", False: "CONFLICTING", None: "UNKNOWN"}


def answer_query(github, query):
    """Return the answer and its cost: a point for each hundred connections, and at least one."""
    data, errors, connections = {}, [], 0
    fragment = query.partition("fragment ")[2]
    for alias, owner, name, number, selection in FIELD.findall(query):
        issue = github.issues.get((f"{owner}/{name}".lower(), int(number)))
        connections += len(CONNECTION.findall(fragment + selection))
        data[alias] = {"issueOrPullRequest": issue and _node(github, issue, "checkSuites" in selection)}
        if not issue:
            message = f"Could not resolve to an issue or pull request with the number of {number}."
            errors.append({"type": "NOT_FOUND", "path": [alias, "issueOrPullRequest"], "message": message})
        elif "head" in issue and "check-runs" in github.forbidden:
            data[alias]["issueOrPullRequest"]["statusCheckRollup"] = None
            path = [alias, "issueOrPullRequest", "statusCheckRollup"]
            errors.append({"type": "FORBIDDEN", "path": path, "message": "Resource not accessible"})
    return {"data": data} | ({"errors": errors} if errors else {}), max(1, int(connections / 100 + 0.5))


def _node(github, issue, with_suites):
    comments, lines, reviews = (
        github.listed(issue, route) for route in ("issues/{}/comments", "pulls/{}/comments", "pulls/{}/reviews")
    )
    # Tests change the dicts directly, so the time moves when their content is seen to differ.
    own = {name: value for name, value in issue.items() if name not in ("mergeable", "base", "head")}
    content, key = json.dumps([own, comments, lines]), issue["html_url"]
    if github.updates.get(key, [None])[0] != content:
        github.updates[key] = content, github.now()
    node = {"updatedAt": github.updates[key][1]}
    if "head" not in issue:
        return node | {"issueState": issue["state"].upper()}
    sha = issue["head"]["sha"]
    last = [
        {"state": each["state"], "updatedAt": each.get("submitted_at") or "2026-01-01T00:00:00Z"}
        for each in reviews[-1:]
    ]
    if with_suites:
        suites = [{"databaseId": each["id"], "status": each["status"].upper()} for each in github.suites.get(sha, [])]
        node["commits"] = {"nodes": [{"commit": {"checkSuites": {"nodes": suites}}}]}
    return node | {
        "state": "MERGED" if issue["merged_at"] else issue["state"].upper(),
        "isDraft": issue["draft"],
        "headRefOid": sha,
        "baseRefName": issue["base"]["ref"],
        "mergeable": MERGEABLE[github.mergeable(issue)],
        "totalCommentsCount": len(comments) + len(lines),
        "reviews": {"totalCount": len(reviews), "nodes": last},
        "statusCheckRollup": _rollup(github.check_runs.get(sha, []), github.statuses.get(sha, [])),
    }


def _rollup(runs, statuses):
    counts = {
        "checkRunCountsByState": Counter((each["conclusion"] or each["status"]).upper() for each in runs),
        "statusContextCountsByState": Counter(each["state"].upper() for each in statuses),
    }
    if not (states := {state for each in counts.values() for state in each}):
        return None
    unsettled = states - {"SUCCESS", "NEUTRAL", "SKIPPED"}
    return {
        "state": "FAILURE" if unsettled - {"IN_PROGRESS", "PENDING"} else "PENDING" if unsettled else "SUCCESS",
        "contexts": {
            name: [{"state": state, "count": count} for state, count in each.items()] for name, each in counts.items()
        },
    }
