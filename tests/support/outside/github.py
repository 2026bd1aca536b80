"""GitHub's REST API, as its documentation describes it."""

import hashlib
import itertools
import json
import re
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

from tests.support.outside.http import Answer, Site, redirect

NOT_FOUND = Answer({"message": "Not Found"}, 404)


def user(login):
    return login and {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


class GitHub(Site):
    TOKEN = "ghp_not-a-real-token"

    def __init__(self):
        super().__init__()
        self.issues, self.lists, self.commits, self.files, self.moved, self.private = {}, {}, {}, {}, {}, set()
        self.check_runs, self.statuses = {}, {}
        self._ids = itertools.count(1)

    def _now(self):
        return f"{datetime.now(UTC) - timedelta(hours=1) + timedelta(seconds=next(self._ids)):%Y-%m-%dT%H:%M:%SZ}"

    def issue(self, title="Totals are off", repository="acme/shop", author="ana", is_pull=False, **fields):
        number = max((number for name, number in self.issues if name == repository), default=0) + 1
        url = f"https://github.com/{repository}/{'pull' if is_pull else 'issues'}/{number}"
        issue = {"number": number, "title": title, "body": None, "state": "open", "html_url": url, "user": user(author)}
        issue |= {"labels": [], "assignees": [], "created_at": self._now()}
        if is_pull:
            issue |= {"draft": False, "merged_at": None, "requested_reviewers": [], "requested_teams": []}
            issue |= {"head": {"ref": "fix", "sha": "a" * 40}, "base": {"ref": "main"}}
        self.issues[repository, number] = issue = issue | fields
        return issue

    def pull(self, title="Round once", **fields):
        return self.issue(title, is_pull=True, **fields)

    def comment(self, issue, text, author="ben", route="issues/{}/comments", **fields):
        comment = {"id": next(self._ids), "body": text, "user": user(author), "created_at": self._now(), **fields}
        repository = "/".join(issue["html_url"].split("/")[3:5])
        self.lists.setdefault(f"{repository}/{route.format(issue['number'])}", []).append(comment)
        return comment

    def review(self, pull, author, state, text=""):
        return self.comment(pull, text, author, "pulls/{}/reviews", state=state, submitted_at=self._now())

    def commit(self, sha, message, repository="acme/shop"):
        self.commits[sha] = {
            "html_url": f"https://github.com/{repository}/commit/{sha}",
            "commit": {"message": message, "author": {"name": "Ana", "date": self._now()}},
            "author": user("ana"),
            "files": [{"filename": "totals.py", "additions": 2, "deletions": 1}],
        }

    def check_run(self, pull, name, conclusion=None, summary=""):
        run = {"id": next(self._ids), "name": name, "status": "completed" if conclusion else "in_progress"}
        run |= {"conclusion": conclusion, "html_url": f"{pull['html_url']}/checks", "output": {"summary": summary}}
        runs = self.check_runs.setdefault(pull["head"]["sha"], [])
        runs[:] = [*(each for each in runs if each["name"] != name), run]  # Only the latest of a name is listed.

    def answer(self, request):
        token = request.headers.get("authorization")
        if token not in (None, f"Bearer {self.TOKEN}") or (not token and request.method != "GET"):
            return Answer({"message": "Bad credentials"}, 401)
        if request.path in self.moved:
            return redirect(self.moved[request.path], 301)
        if request.path == "/user":
            return Answer(user("me")) if token else Answer({"message": "Requires authentication"}, 401)
        if request.path == "/search/issues":
            return self._search(request)
        found = re.fullmatch(r"/repos/([^/]+/[^/]+)/(.+)", request.path)
        if not found or (found[1].lower() in self.private and not token):
            return NOT_FOUND
        answer = self._in_repository(request, found[1].lower(), found[2])
        if answer.status != 200:
            return answer
        etag = f'W/"{hashlib.sha1(answer.encoded()[0]).hexdigest()}"'
        if request.headers.get("if-none-match") == etag:
            return Answer(status=304, headers={"ETag": etag})
        return Answer(answer.body, headers={**answer.headers, "ETag": etag})

    def _in_repository(self, request, repository, route):
        match request.method, route.split("/"):
            case "POST", ["issues"]:
                return Answer(self.issue(repository=repository, author="me", **json.loads(request.body)), 201)
            case "GET", ["issues"]:
                states = (
                    ("open", "closed")
                    if request.values.get("state") == "all"
                    else [request.values.get("state", "open")]
                )
                found = [each for (name, _number), each in self.issues.items() if name == repository]
                return self._paged(request, [self._as_issue(each) for each in found[::-1] if each["state"] in states])
            case "POST", ["pulls"]:
                fields = json.loads(request.body)
                if self._open_pulls(repository, fields["head"]):
                    return Answer({"message": "Validation Failed"}, 422)
                ends = {
                    "head": {"ref": fields["head"], "sha": f"{next(self._ids):040x}"},
                    "base": {"ref": fields["base"]},
                }
                return Answer(self.pull(repository=repository, author="me", **fields | ends), 201)
            case "PATCH", ["pulls", number]:
                self.issues[repository, int(number)] |= json.loads(request.body)
                return Answer(self.issues[repository, int(number)])
            case "GET", ["pulls"]:
                return self._paged(request, self._open_pulls(repository, request.values["head"].partition(":")[2]))
            case "GET", ["commits", sha, "check-runs"]:
                return Answer({"total_count": len(runs := self.check_runs.get(sha, [])), "check_runs": runs})
            case "GET", ["commits", sha, "status"]:
                return Answer({"state": "pending", "statuses": self.statuses.get(sha, [])})
            case "GET", ["issues" | "pulls" as kind, number, *rest]:
                issue = self.issues.get((repository, int(number)))
                if not issue or (kind == "pulls" and "head" not in issue):
                    return NOT_FOUND
                if rest:
                    return self._paged(request, self.lists.get(f"{repository}/{route}", []))
                return Answer(issue if kind == "pulls" else self._as_issue(issue))
            case "GET", ["commits", sha]:
                return next((Answer(each) for full, each in self.commits.items() if full.startswith(sha)), NOT_FOUND)
            case "GET", ["contents", *path] if (name := f"{repository}:{'/'.join(path)}") in self.files:
                return Answer(self.files[name], headers={"Content-Type": "application/vnd.github.raw+json"})
        return NOT_FOUND

    def _search(self, request):
        def is_found(repository, pull):
            reviews = self.lists.get(f"{repository}/pulls/{pull['number']}/reviews", [])
            qualifiers = {
                "is:pr": "head" in pull,
                "is:open": pull["state"] == "open",
                "review-requested:@me": user("me") in pull.get("requested_reviewers", []),
                "reviewed-by:@me": any(each["user"] == user("me") for each in reviews),
            }
            return all(qualifiers[word] for word in request.values["q"].split())

        found = [
            self._as_issue(each) | {"repository_url": f"{self.url}/repos/{name}"}
            for (name, _number), each in self.issues.items()
            if is_found(name, each)
        ]
        page = self._paged(request, found)
        return Answer(
            {"total_count": len(found), "incomplete_results": False, "items": page.body}, headers=page.headers
        )

    def _open_pulls(self, repository, branch):
        pulls = [each for (name, _number), each in self.issues.items() if name == repository and "head" in each]
        return [each for each in pulls if each["state"] == "open" and each["head"]["ref"] == branch]

    def _as_issue(self, issue):
        if "head" not in issue:
            return issue
        shared = {name: value for name, value in issue.items() if not re.match("head|base|merged|requested", name)}
        return shared | {"pull_request": {"merged_at": issue["merged_at"]}}

    def _paged(self, request, rows):
        size, page = min(int(request.values.get("per_page", 30)), 100), int(request.values.get("page", 1))
        link = f'<{self.url}{request.path}?{urlencode(request.values | {"page": page + 1})}>; rel="next"'
        return Answer(rows[(page - 1) * size : page * size], headers={"Link": link} if len(rows) > page * size else {})
