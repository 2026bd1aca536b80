"""Reads a commit's CI, both check runs and the older statuses, in one form."""

from items.errors import FetchFailed
from items.sources.github_client import GitHub
from tasks.lib.json_types import JsonObject

PASSING = ("success", "neutral", "skipped")


def read_ci(github: GitHub, commit_path: str) -> JsonObject:
    """Return a commit's `jobs` and their `state`: failed, pending, passed, or blank if no CI can be seen."""
    jobs = []
    for route, key, trim in (("check-runs", "check_runs", _trim_run), ("status", "statuses", _trim_status)):
        try:
            jobs += list(github.each(f"{commit_path}/{route}", trim, key))
        except FetchFailed as failure:
            if type(failure) is not FetchFailed:  # A limit or an outage is not an absence.
                raise
    states = {each["state"] for each in jobs}
    return {"state": next((each for each in ("failed", "pending", "passed") if each in states), ""), "jobs": jobs[:200]}


def _trim_run(run: JsonObject) -> dict[str, str]:
    output = run.get("output") or {}
    state = "pending" if run["status"] != "completed" else "passed" if run["conclusion"] in PASSING else "failed"
    said = "\n".join(filter(None, (output.get(name) for name in ("title", "summary", "text"))))
    return _job(f"run-{run['id']}", run["name"], state, run.get("html_url"), said)


def _trim_status(status: JsonObject) -> dict[str, str]:
    state = {"success": "passed", "pending": "pending"}.get(status["state"], "failed")
    return _job(f"status-{status['id']}", status["context"], state, status.get("target_url"), status.get("description"))


def _job(id: str, name: str, state: str, url: str | None, said: str | None) -> dict[str, str]:
    url = url if url and url.startswith(("http://", "https://")) else ""
    return {
        "id": id,
        "name": name,
        "state": state,
        "url": url,
        "text": (said or "")[:4000] if state == "failed" else "",
    }
