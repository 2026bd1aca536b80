import time
from collections.abc import Callable, Iterator, Sequence

from agentic_site.client.cli.lookups import repository_id
from agentic_site.client.http import Api, Failure, JsonObject
from agentic_site.sdk import records
from agentic_site.sdk.records import Check, Enrollment, Gate, Run, Task, Verification, file_named


class Agentic:
    """A client of Agentic's API. A refusal raises `Failure` with the cause.

    Further keywords are the API's fields, and `api` calls any other route. A method that waits takes a `timeout` in
    seconds, after which it raises `TimeoutError` and the work goes on.
    """

    def __init__(self, url: str | None = None, token: str = "", *, autostart: bool = True) -> None:
        self.api = Api(url, token, autostart=autostart)

    def tasks(self, *, limit: int | None = None, **filters: object) -> list[Task]:
        """List tasks, last changed first.

        Filter by `status`, `priority`, `tag`, `person`, `repository_id`, `parent_id` or `q`.
        """
        return list(map(Task.of, self.api.rows("/tasks", limit, filters)[0]))

    def ready(self, *, limit: int | None = None, **filters: object) -> list[Task]:
        return list(map(Task.of, self.api.rows("/tasks/ready", limit, filters)[0]))

    def task(self, task_id: int) -> Task:
        return Task.of(self.api.get(f"/tasks/{task_id}"))

    def create_task(
        self,
        title: str,
        *,
        repository: str | int = "",
        criteria: Sequence[str] = (),
        checks: Sequence[JsonObject] = (),
        **fields: object,
    ) -> Task:
        """Create a task. `repository` is an id, a name or a path."""
        checks = [*({"text": each} for each in criteria), *checks]
        place = {"repository_ids": [self._repository(repository)]} if repository else {}
        return Task.of(self.api.post("/tasks", {"title": title, "checks": checks, **place, **fields}))

    def update_task(self, task_id: int, **fields: object) -> Task:
        return Task.of(self.api.patch(f"/tasks/{task_id}", fields))

    def claim(self, **filters: object) -> Task:
        return Task.of(self.api.post("/tasks/claim", None, **filters))

    def comment(self, task_id: int, text: str) -> None:
        self.api.post(f"/tasks/{task_id}/comments", {"text": text})

    def checks(self, task_id: int) -> list[Check]:
        return list(map(Check.of, self.api.rows(f"/tasks/{task_id}/checks")[0]))

    def add_check(self, task_id: int, text: str = "", *, command: str = "", **fields: object) -> Check:
        return Check.of(self.api.post(f"/tasks/{task_id}/checks", {"text": text, "command": command, **fields}))

    def tick(self, check_id: int, evidence: str = "") -> Check:
        return Check.of(self.api.post(f"/checks/{check_id}/tick", {"evidence": evidence}))

    def verify(self, task_id: int, *, timeout: float | None = None) -> Verification:
        """Run a task's check commands, and wait. A check that fails is in the result, and raises nothing."""
        job = self.api.post(f"/tasks/{task_id}/verify")
        return Verification.of(self._until(f"/verifications/{job['id']}", _has_ended, timeout))

    def approve(self, task_id: int) -> Task:
        return Task.of(self.api.post(f"/tasks/{task_id}/approve"))

    def land(self, task_id: int, *, timeout: float | None = None, **fields: object) -> Verification:
        job = self.api.post(f"/tasks/{task_id}/land", fields)
        return Verification.of(self._until(f"/landings/{job['id']}", _has_ended, timeout))

    def start_run(self, task_id: int, prompt: str, **fields: object) -> Run:
        return Run.of(self.api.post(f"/tasks/{task_id}/runs", {"prompt": prompt, **fields}))

    def runs(self, task_id: int, *, limit: int | None = None) -> list[Run]:
        return list(map(Run.of, self.api.rows(f"/tasks/{task_id}/runs", limit)[0]))

    def wait_for_run(self, run_id: int, *, timeout: float | None = None) -> Run:
        return Run.of(self._until(f"/runs/{run_id}", _has_ended, timeout))

    def events(self, run_id: int) -> Iterator[JsonObject]:
        """Yield a run's transcript as it happens. Each event has a `type`, a `text` and `data`."""
        for event in self.api.events(f"/runs/{run_id}/stream"):
            yield event
            if event["type"] == "run_finished":
                return

    def cancel_run(self, run_id: int) -> Run:
        return Run.of(self.api.post(f"/runs/{run_id}/cancel"))

    def gates(self, task_id: int | None = None) -> list[Gate]:
        return list(map(Gate.of, self.api.rows("/gates", None, {"task_id": task_id})[0]))

    def answer(self, gate_id: int, *, approve: bool, note: str = "") -> Gate:
        return Gate.of(self.api.post(f"/gates/{gate_id}/{'approve' if approve else 'reject'}", {"note": note}))

    def add_workflow(self, source: str) -> str:
        """Store a workflow from its YAML, and return its name."""
        return self.api.post("/workflows", {"source": source})["name"]

    def enroll(self, task_id: int, workflow: str, **fields: object) -> Enrollment:
        return Enrollment.of(self.api.post(f"/tasks/{task_id}/workflow", {"name": workflow, **fields}))

    def wait_for_workflow(self, task_id: int, *, timeout: float | None = None) -> Enrollment:
        """Wait until a task's workflow has ended or needs a person."""

        def is_at_rest(found: JsonObject) -> bool:
            return found["status"] not in ("running", "blocked") or bool(found["gate_ids"])

        return Enrollment.of(self._until(f"/tasks/{task_id}/workflow", is_at_rest, timeout))

    def resume_workflow(self, task_id: int, **fields: object) -> Enrollment:
        return Enrollment.of(self.api.post(f"/tasks/{task_id}/workflow/resume", fields))

    def stop_workflow(self, task_id: int) -> Enrollment:
        return Enrollment.of(self.api.post(f"/tasks/{task_id}/workflow/stop"))

    def research(self, topic: str, *, timeout: float | None = None, **fields: object) -> records.Research:
        item = self._fetched("/research", {"topic": topic, **fields}, timeout)
        for run in self.api.get(f"/items/{item['id']}/runs")[:1]:
            _require_no_error(self._until(f"/runs/{run['id']}", _has_ended, timeout), "error")
            item = self.api.get(f"/items/{item['id']}")
        paths = _paths(item["metadata_json"], report_path="report.md", sources_path="sources.json")
        return records.Research.of(item, **paths)

    def docs(self, library: str, *, timeout: float | None = None, **fields: object) -> records.Docs:
        item = self._fetched("/library-docs", {"library": library, **fields}, timeout)
        return records.Docs.of(item, **_paths(item["metadata_json"], markdown_path="docs.md", json_path="docs.json"))

    def plan(
        self, goal: str, *, repository: str | int = "", timeout: float | None = None, **fields: object
    ) -> records.Plan:
        place = {"repository_id": self._repository(repository)} if repository else {}
        plan = self.api.post("/plans", {"goal": goal, **place, **fields})
        plan = self._until(
            f"/plans/{plan['id']}", lambda found: found["files"] or found["status"] in ("failed", "discarded"), timeout
        )
        return _plan(_require_no_error(plan, "error"))

    def accept_plan(self, plan_id: int, **fields: object) -> records.Plan:
        return _plan(self.api.post(f"/plans/{plan_id}/accept", fields))

    def run_plan(
        self, plan_id: int, *, allow_run: bool = False, timeout: float | None = None, **fields: object
    ) -> records.PlanRun:
        """Run a plan's commands, and wait. Without `allow_run`, only rehearse them."""
        run = self.api.post(f"/plans/{plan_id}/runs", {"allow_run": allow_run, **fields})
        run = self._until(f"/plan-runs/{run['id']}", _has_ended, timeout)
        commands = list(map(records.CommandRecord.of, run["records"]))
        return records.PlanRun.of(
            run, records=commands, **_paths(run, log_path="run_log.md", trace_path="run_trace.json")
        )

    def _repository(self, named: str | int) -> int:
        return repository_id(self.api, str(named))

    def _fetched(self, path: str, body: JsonObject, timeout: float | None) -> JsonObject:
        item = self.api.post(path, body, wait=0)
        return _require_no_error(
            self._until(f"/items/{item['id']}", lambda found: not found["is_fetching"], timeout), "fetch_error"
        )

    def _until(self, path: str, holds: Callable[[JsonObject], object], timeout: float | None) -> JsonObject:
        began, states = time.monotonic(), self.api.watch(path)
        while not holds(found := next(states)):
            if timeout is not None and time.monotonic() - began > timeout:
                raise TimeoutError(f"{path} has not ended after {timeout} s.")
        return found


def _has_ended(found: JsonObject) -> bool:
    return bool(found["ended_at"])


def _require_no_error(found: JsonObject, key: str) -> JsonObject:
    if found[key]:
        raise Failure(found[key], found)
    return found


def _paths(found: JsonObject, **names: str) -> JsonObject:
    return {field: file_named(name, found["files"]) for field, name in names.items()}


def _plan(plan: JsonObject) -> records.Plan:
    paths = _paths(plan, markdown_path="plan.md", json_path="plan.json", mermaid_path="plan.mmd", svg_path="plan.svg")
    return records.Plan.of(plan, steps=list(map(records.PlanStep.of, plan["tasks"])), **paths)
