"""Reads a commit's CI in one form: check runs, the workflows that they belong to, and the older statuses."""

from django.utils.translation import gettext as _

from items.errors import FetchFailed
from items.sources.github_client import GitHub, Trim
from tasks.lib.json_types import JsonObject

MAX_JOBS = 200
ACTIONS = "github-actions"
# A commit has the first of these states that one of its jobs has.
STATES = ("failed", "unknown", "pending", "passed")
PASSING = ("success", "neutral", "skipped")
# These say nothing about the code, so there is nothing to mend and no pass either.
ABANDONED = ("cancelled", "stale")
UNDECIDED = (*ABANDONED, "action_required")


def read_ci(github: GitHub, commit_path: str) -> JsonObject:
    """Return a commit's `jobs`, their `state` (blank if it has no CI), and the `error` that makes a state unknown."""
    errors = []

    def read(route: str, key: str, trim: Trim) -> list[JsonObject]:
        try:
            return list(github.each(f"{commit_path}/{route}", trim, key))
        except FetchFailed as failure:
            if type(failure) is not FetchFailed:  # A limit or an outage fails the whole fetch, which is tried again.
                raise
            errors.append(str(failure))
            return []

    # Suites come first: one that ends between the two requests is then still pending, and not passed too early.
    suites = _without_replaced(list(filter(None, read("check-suites", "check_suites", _trim_suite))))
    jobs = _without_replaced(read("check-runs", "check_runs", _trim_run)) + read("status", "statuses", _trim_status)
    jobs += _untold(suites, jobs)
    errors += [_why_unknown(each) for each in jobs if each["state"] == "unknown"]
    states = {each["state"] for each in jobs} | ({"unknown"} if errors else set())
    state = next((each for each in STATES if each in states), "")
    if len(jobs) > MAX_JOBS:
        jobs = sorted(jobs, key=lambda each: STATES.index(each["state"]))[:MAX_JOBS]
    return {"state": state, "error": errors[0] if state == "unknown" else "", "jobs": jobs}


def _without_replaced(runs: list[JsonObject]) -> list[JsonObject]:
    """Leave out a cancelled run if a later one has its name, as when a workflow was started twice for one commit."""
    ordered = sorted(runs, key=lambda each: int(each["id"].partition("-")[2]))
    latest = {each["name"]: each for each in ordered}
    return [each for each in runs if each["conclusion"] not in ABANDONED or latest[each["name"]] is each]


def _untold(suites: list[JsonObject], jobs: list[JsonObject]) -> list[JsonObject]:
    """Return the workflows whose state no job tells: they await approval, are invalid, or have more jobs to come."""
    ended = [each for each in suites if each["state"] in ("failed", "unknown") and not each["has_runs"]]
    is_running = any(each["state"] == "pending" for each in jobs)
    return ended + [each for each in suites if each["state"] == "pending" and not is_running]


def _why_unknown(job: JsonObject) -> str:
    if job["conclusion"] in ABANDONED:
        return _("“%(name)s” was stopped before it had a result; run it again on GitHub.") % job
    return _("“%(name)s” waits for someone to approve it or act on GitHub.") % job


def _state(check: JsonObject) -> str:
    if check["status"] != "completed":
        return "pending"
    return "passed" if check["conclusion"] in PASSING else "unknown" if check["conclusion"] in UNDECIDED else "failed"


def _is_of_actions(check: JsonObject) -> bool:
    return (check["app"] or {}).get("slug") == ACTIONS


def _trim_run(run: JsonObject) -> JsonObject:
    said = "\n".join(filter(None, (run["output"][name] for name in ("title", "summary", "text"))))
    job = _job(f"run-{run['id']}", run["name"], _state(run), run["html_url"], said)
    return job | {"conclusion": run["conclusion"], "has_log": _is_of_actions(run)}


def _trim_suite(suite: JsonObject) -> JsonObject | None:
    """Return a workflow of Actions as a job. GitHub queues a suite for every other app too, and many never run it."""
    if not _is_of_actions(suite):
        return None
    said = "The workflow failed before any job started; its file may be invalid."
    job = _job(f"suite-{suite['id']}", "GitHub Actions", _state(suite), "", said)
    return job | {"conclusion": suite["conclusion"], "has_runs": bool(suite["latest_check_runs_count"])}


def _trim_status(status: JsonObject) -> JsonObject:
    state = {"success": "passed", "pending": "pending"}.get(status["state"], "failed")
    return _job(f"status-{status['id']}", status["context"], state, status.get("target_url"), status.get("description"))


def _job(id: str, name: str, state: str, url: str | None, said: str | None) -> JsonObject:
    url = url if url and url.startswith(("http://", "https://")) else ""
    return {
        "id": id,
        "name": name,
        "state": state,
        "url": url,
        "text": (said or "")[:4000] if state == "failed" else "",
    }
