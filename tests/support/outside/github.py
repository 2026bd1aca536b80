"""GitHub's API, as its OpenAPI description has it. A project that is `host`ed is backed by a real bare repository."""

import hashlib
import itertools
import json
import re
import threading
import zlib
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

from tests.support.outside.github_git import Hosted
from tests.support.outside.github_graphql import answer_query
from tests.support.outside.http import Answer, Site, redirect

NOT_FOUND = Answer({"message": "Not Found"}, 404)
DOCS = {"documentation_url": "https://docs.github.com/rest"}
CLOSING = re.compile(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? ([\w.-]+/[\w.-]+)?#(\d+)", re.I)


def user(login):
    return login and {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


def invalid(**error):
    return Answer({"message": "Validation Failed", "errors": [{"resource": "PullRequest", **error}], **DOCS}, 422)


def project_of(issue):
    return "/".join(issue["html_url"].split("/")[3:5])


def head_project_of(pull):
    """Return the project of a pull request's branch, or None if it was deleted."""
    return (pull["head"].get("repo", {"full_name": project_of(pull)}) or {}).get("full_name")


class GitHub(Site):
    TOKEN = "ghp_not-a-real-token"

    def __init__(self):
        super().__init__()
        self.issues, self.lists, self.commits, self.files, self.moved, self.private = {}, {}, {}, {}, {}, set()
        self.check_runs, self.suites, self.statuses, self.annotations, self.logs = {}, {}, {}, {}, {}
        self.hosted, self.updates = {}, {}
        # Words of routes that answer 403, such as "check-runs" or "graphql".
        self.forbidden = set()
        # Logins that cannot be asked for a review.
        self.strangers = set()
        # What has counted against the hourly limits: REST answers but 304s with a token, and GraphQL points.
        self.spent = 0
        # On a busy project someone has pushed before each request. While computing, `mergeable` is not known.
        self.busy = self.computing = False
        # The other site that logs are downloaded from.
        self.log_host = None
        self._ids, self._pushes, self._lock = itertools.count(1), itertools.count(1), threading.RLock()

    def now(self):
        return f"{datetime.now(UTC) - timedelta(hours=1) + timedelta(seconds=next(self._ids)):%Y-%m-%dT%H:%M:%SZ}"

    def host(self, name, bare_path, parent=""):
        self.hosted[name.lower()] = Hosted(bare_path, parent.lower())

    def issue(self, title="Totals are off", repository="acme/shop", author="ana", is_pull=False, **fields):
        number = max((number for name, number in self.issues if name == repository), default=0) + 1
        url = f"https://github.com/{repository}/{'pull' if is_pull else 'issues'}/{number}"
        issue = {"number": number, "title": title, "body": None, "state": "open", "html_url": url, "user": user(author)}
        issue |= {"labels": [], "assignees": [], "created_at": self.now(), "closed_at": None}
        if is_pull:
            issue |= {"draft": False, "merged_at": None, "requested_reviewers": [], "requested_teams": []}
            issue |= {"head": {"ref": "fix", "sha": "a" * 40}, "base": {"ref": "main"}}
            issue |= {"mergeable": True, "merge_commit_sha": None}
        with self._lock:
            self.issues[repository, number] = issue = issue | fields
        return issue

    def pull(self, title="Round once", **fields):
        return self.issue(title, is_pull=True, **fields)

    def listed(self, issue, route):
        return self.lists.setdefault(f"{project_of(issue)}/{route.format(issue['number'])}", [])

    def comment(self, issue, text, author="ben", route="issues/{}/comments", association="MEMBER", **fields):
        comment = {"id": next(self._ids), "body": text, "user": user(author)}
        comment |= {} if route.endswith("reviews") else {"created_at": self.now()}
        self.listed(issue, route).append(comment := comment | {"author_association": association, **fields})
        return comment

    def review(self, pull, author, state, text="", association="MEMBER"):
        if project_of(pull) in self.hosted:  # Elsewhere a test sets who is asked.
            pull["requested_reviewers"] = [each for each in pull["requested_reviewers"] if each != user(author)]
        fields = {"state": state, "submitted_at": self.now(), "commit_id": self.head_of(pull)}
        return self.comment(pull, text, author, "pulls/{}/reviews", association, **fields)

    def commit(self, sha, message, repository="acme/shop"):
        self.commits[sha] = {
            "html_url": f"https://github.com/{repository}/commit/{sha}",
            "commit": {"message": message, "author": {"name": "Ana", "date": self.now()}},
            "author": user("ana"),
            "files": [{"filename": "totals.py", "additions": 2, "deletions": 1}],
        }

    def check_run(self, pull, name, conclusion=None, summary="", log="", annotations=()):
        """Add a run to the head. With a log it is a job of Actions. An annotation is (path, line, message)."""
        id, sha = next(self._ids), self.head_of(pull)
        url = f"https://github.com/{project_of(pull)}/{'actions/runs/1/job' if log else 'runs'}/{id}"
        run = {"id": id, "name": name, "status": "completed" if conclusion else "in_progress", "html_url": url}
        run |= {"conclusion": conclusion, "output": {"title": None, "summary": summary or None, "text": None}}
        run |= {"app": {"slug": "github-actions" if log else "other-ci"}}
        self.annotations[id] = [
            {"path": path, "start_line": line, "annotation_level": "failure", "title": None, "message": message}
            for path, line, message in annotations
        ]
        if log:
            self.logs[id] = "\ufeff" + "".join(f"2026-01-02T03:04:05.1234567Z {each}\n" for each in log.splitlines())
        runs = self.check_runs.setdefault(sha, [])
        runs[:] = [*(each for each in runs if each["name"] != name), run]  # Only the latest of a name is listed.
        return run

    def check_suite(self, pull, status="completed", conclusion=None, app="github-actions", runs=0):
        """Add a suite to the head. A workflow that awaits approval is completed, with "action_required"."""
        suite = {"id": next(self._ids), "status": status, "conclusion": conclusion, "app": {"slug": app}}
        self.suites.setdefault(self.head_of(pull), []).append(suite := suite | {"latest_check_runs_count": runs})
        return suite

    def status(self, pull, context, state, description=None):
        status = {"id": next(self._ids), "context": context, "state": state, "description": description}
        statuses = self.statuses.setdefault(self.head_of(pull), [])
        statuses[:] = [*(each for each in statuses if each["context"] != context), status | {"target_url": None}]

    def mergeable(self, pull):
        return None if self.computing or pull["state"] != "open" else pull["mergeable"]

    def merge(self, pull, method="squash"):
        """Merge as the button does, and return the base's new tip."""
        with self._lock:
            self._follow_branches()
            hosted = self.hosted.get(project_of(pull))
            self._mark_merged(pull, hosted.merge(pull, method) if hosted else f"{next(self._ids):040x}")
            return pull["merge_commit_sha"]

    def _mark_merged(self, pull, commit):
        now, hosted = self.now(), self.hosted.get(project_of(pull))
        pull |= {"state": "closed", "merged_at": now, "closed_at": now, "merge_commit_sha": commit}
        if pull["base"]["ref"] == (hosted.default_branch if hosted else "main"):  # Elsewhere, keywords do nothing.
            for name, number in CLOSING.findall(pull["body"] or ""):
                if issue := self.issues.get((name.lower() or project_of(pull), int(number))):
                    issue |= {"state": "closed", "state_reason": "completed", "closed_at": now}

    def head_of(self, pull):
        with self._lock:
            self._follow_branches()
            return pull["head"]["sha"]

    def _follow_branches(self, project=None):
        """Bring the open pull requests of hosted projects up to date with their branches."""
        branches = {}
        for (name, number), pull in list(self.issues.items()):
            if name not in self.hosted or project not in (None, name) or "head" not in pull or pull["state"] != "open":
                continue
            hosted, source = self.hosted[name], head_project_of(pull)
            for each in {name, source} & self.hosted.keys() - branches.keys():
                branches[each] = self.hosted[each].branches()
            head, base = branches.get(source, {}).get(pull["head"]["ref"]), branches[name].get(pull["base"]["ref"])
            if head and base and (head, base) != (pull["head"].get("sha"), pull["base"].get("sha")):
                hosted.take(self.hosted[source].path, head, f"refs/pull/{number}/head")
                pull["head"]["sha"], pull["base"]["sha"] = head, base
                pull["mergeable"] = hosted.is_mergeable(base, head)
                if hosted.has(head, base):  # Someone pushed its commits to the base.
                    self._mark_merged(pull, head)

    def _answer(self, request):
        answer = super()._answer(request)
        with self._lock:
            is_free = answer.status == 304 and "authorization" in request.headers
            self.spent += answer.headers.get("X-Points", 0 if is_free else 1)
        return answer

    def answer(self, request):
        with self._lock:
            answer = self._routed(request)
            # The server encodes it later, when a test may be changing these dicts.
            body = json.loads(json.dumps(answer.body)) if isinstance(answer.body, dict | list) else answer.body
            return Answer(body, answer.status, answer.headers)

    def _routed(self, request):
        token, path = request.headers.get("authorization"), request.path.removeprefix("/api/v3")
        if token not in (None, f"Bearer {self.TOKEN}") or (not token and request.method != "GET"):
            return Answer({"message": "Bad credentials"}, 401)
        if self.forbidden & set(path.split("/")):
            return Answer({"message": "Resource not accessible by personal access token"}, 403)
        if path in self.moved:
            return redirect(self.moved[path], 301)
        if path == "/user":
            return Answer(user("me")) if token else Answer({"message": "Requires authentication"}, 401)
        if path == "/search/issues":
            return self._search(request)
        if request.path in ("/graphql", "/api/graphql"):
            self._follow_branches()
            body, points = answer_query(self, json.loads(request.body)["query"])
            return Answer(body, headers={"X-Points": points})
        found = re.fullmatch(r"/repos/([^/]+/[^/]+)(?:/(.+))?", path)
        if not found or (found[1].lower() in self.private and not token):
            return NOT_FOUND
        self._follow_branches(found[1].lower())
        answer = self._in_repository(request, found[1].lower(), found[2] or "")
        if answer.status != 200 or request.method != "GET":
            return answer
        etag = f'W/"{hashlib.sha1(answer.encoded()[0]).hexdigest()}"'
        if request.headers.get("if-none-match") == etag:
            return Answer(status=304, headers={"ETag": etag})
        return Answer(answer.body, headers={**answer.headers, "ETag": etag})

    def _in_repository(self, request, repository, route):
        match request.method, route.split("/"):
            case "GET", [""]:
                parent = self._parent(repository)
                return Answer(self._repository(repository) | ({"parent": self._repository(parent)} if parent else {}))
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
                return self._open(repository, json.loads(request.body))
            case "GET", ["pulls"]:
                owner, _, branch = request.values["head"].partition(":")
                pulls = self._open_pulls(repository, branch)
                ours = [each for each in pulls if (head_project_of(each) or "").startswith(f"{owner.lower()}/")]
                return self._paged(request, [self._as_pull(each, is_listed=True) for each in ours])
            case "POST" | "PUT" | "PATCH", ["issues" | "pulls", number, *rest]:
                pull = self.issues.get((repository, int(number)))
                return self._change(request.method, pull, rest, json.loads(request.body)) if pull else NOT_FOUND
            case "GET", ["commits", sha, "check-runs"]:
                return self._paged(request, self.check_runs.get(sha, []), "check_runs")
            case "GET", ["commits", sha, "check-suites"]:
                return self._paged(request, self.suites.get(sha, []), "check_suites")
            case "GET", ["commits", sha, "status"]:
                states = {each["state"].replace("error", "failure") for each in self.statuses.get(sha, [])}
                state = next((each for each in ("failure", "pending", "success") if each in states), "pending")
                return self._paged(request, self.statuses.get(sha, []), "statuses", state=state)
            case "GET", ["check-runs", id, "annotations"] if int(id) in self.annotations:
                return self._paged(request, self.annotations[int(id)])
            case "GET", ["actions", "jobs", id, "logs"] if int(id) in self.logs:
                if (log := self.logs[int(id)]) is None:  # It has expired.
                    return Answer({"message": "Gone"}, 410)
                return redirect(self.log_host.page(f"/logs/{id}", log, headers={"Content-Type": "text/plain"}))
            case "GET", ["issues" | "pulls" as kind, number, *rest]:
                issue = self.issues.get((repository, int(number)))
                if not issue or (kind == "pulls" and "head" not in issue):
                    return NOT_FOUND
                if rest:
                    return self._paged(request, self.lists.get(f"{repository}/{route}", []))
                return Answer(self._as_pull(issue) if kind == "pulls" else self._as_issue(issue))
            case "GET", ["commits", sha]:
                return next((Answer(each) for full, each in self.commits.items() if full.startswith(sha)), NOT_FOUND)
            case "GET", ["contents", *path] if (name := f"{repository}:{'/'.join(path)}") in self.files:
                return Answer(self.files[name], headers={"Content-Type": "application/vnd.github.raw+json"})
        return NOT_FOUND

    def _open(self, repository, fields):
        owner, _, branch = fields.pop("head").rpartition(":")
        source, base = fields.pop("head_repo", "").lower() or repository, fields.pop("base")
        if owner and not source.startswith(f"{owner.lower()}/"):
            forks = (name for name in self.hosted if self._parent(name) == repository)
            unknown = f"{owner.lower()}/{repository.partition('/')[2]}"
            source = next((name for name in forks if name.startswith(f"{owner.lower()}/")), unknown)
        if hosted := self.hosted.get(repository):
            if base not in (bases := hosted.branches()):
                return invalid(field="base", code="invalid")
            if source not in self.hosted or not (head := self.hosted[source].branches().get(branch)):
                return invalid(field="head", code="invalid")
            if hosted.has(head, bases[base]):
                return invalid(code="custom", message=f"No commits between {base} and {branch}")
        twins = [each for each in self._open_pulls(repository, branch) if head_project_of(each) == source]
        if any(each["base"]["ref"] == base for each in twins):
            label = f"{source.partition('/')[0]}:{branch}"
            return invalid(code="custom", message=f"A pull request already exists for {label}.")
        head = {"ref": branch, "sha": f"{next(self._ids):040x}", "repo": {"full_name": source}}
        pull = self.pull(repository=repository, author="me", head=head, base={"ref": base}, **fields)
        self._follow_branches(repository)
        return Answer(self._as_pull(pull), 201)

    def _change(self, method, pull, route, fields):
        match method, route:
            case "PATCH", []:
                if base := fields.pop("base", None):
                    if (hosted := self.hosted.get(project_of(pull))) and base not in hosted.branches():
                        return invalid(
                            field="base", code="invalid", message=f"Proposed base branch '{base}' was not found"
                        )
                    pull["base"] = {"ref": base}
                pull |= fields
                self._follow_branches(project_of(pull))
                return Answer(self._as_pull(pull))
            case "POST", ["labels"]:
                pull["labels"] += [{"name": each} for each in fields["labels"] if {"name": each} not in pull["labels"]]
                return Answer(pull["labels"])
            case "POST", ["requested_reviewers"]:
                return self._request_reviews(pull, fields.get("reviewers", []), fields.get("team_reviewers", []))
            case "PUT", ["merge"]:
                if fields.get("sha", pull["head"]["sha"]) != pull["head"]["sha"]:
                    return Answer({"message": "Head branch was modified. Review and try the merge again."}, 409)
                if pull["draft"] or not pull["mergeable"] or pull["state"] != "open":
                    return Answer(
                        {"message": f"Pull Request is {'still a draft' if pull['draft'] else 'not mergeable'}"}, 405
                    )
                commit = self.merge(pull, fields.get("merge_method", "merge"))
                return Answer({"sha": commit, "merged": True, "message": "Pull Request successfully merged"})
        return NOT_FOUND

    def _request_reviews(self, pull, logins, teams):
        if pull["user"] in map(user, logins):
            return Answer({"message": "Review cannot be requested from pull request author.", **DOCS}, 422)
        if self.strangers & set(logins):
            return Answer({"message": "Reviews may only be requested from collaborators.", **DOCS}, 422)
        for name, new in (
            ("requested_reviewers", map(user, logins)),
            ("requested_teams", ({"slug": each} for each in teams)),
        ):
            pull[name] = pull[name] + [each for each in new if each not in pull[name]]
        return Answer(self._as_pull(pull, is_listed=True), 201)

    def _parent(self, name):
        return self.hosted[name].parent if name in self.hosted else ""

    def _repository(self, name):
        pushed_at = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=next(self._pushes) if self.busy else 0)
        facts = {"id": zlib.crc32(name.encode()), "full_name": name, "fork": bool(self._parent(name))}
        return facts | {"pushed_at": f"{pushed_at:%Y-%m-%dT%H:%M:%SZ}"}

    def _as_pull(self, pull, is_listed=False):
        source = head_project_of(pull)
        shown = pull | {"head": pull["head"] | {"repo": source and self._repository(source)}}
        shown |= {
            "base": pull["base"] | {"repo": self._repository(project_of(pull))},
            "mergeable": self.mergeable(pull),
        }
        return {name: value for name, value in shown.items() if not (is_listed and name == "mergeable")}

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
            self._as_issue(each) | {"repository_url": f"{self.url}/repos/{name}", "body": each["body"] or ""}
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
        shared = {name: value for name, value in issue.items() if not re.match("head|base|merge|requested", name)}
        return shared | {"pull_request": {"merged_at": issue["merged_at"]}}

    def _paged(self, request, rows, key="", **more):
        size, page = min(int(request.values.get("per_page", 30)), 100), int(request.values.get("page", 1))
        link = f'<{self.url}{request.path}?{urlencode(request.values | {"page": page + 1})}>; rel="next"'
        shown = rows[(page - 1) * size : page * size]
        return Answer(
            {"total_count": len(rows), key: shown, **more} if key else shown,
            headers={"Link": link} if len(rows) > page * size else {},
        )
