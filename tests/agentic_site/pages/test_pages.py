import gzip
import json
import re
import shlex
from datetime import timedelta

import pytest
from django.conf import settings
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from agentic_site.import_export.models import Import
from agentic_site.notifications.models import Channel
from agentic_site.notifications.services import notify
from agents.autopilot.models import Autopilot
from agents.harnesses.models import Harness
from agents.job_queue.models import Host
from agents.monitor.rows import note_runs
from agents.plans.models import Plan
from agents.processes.models import Process
from agents.rules.models import PermissionRule
from agents.runs.sessions.models import Session
from agents.runs.transcript import Transcript
from agents.schedules.models import Schedule
from agents.terminals.models import CommandTemplate
from agents.workflows.definition import Definition, Step
from agents.workflows.models import Enrollment
from agents.worktrees.models import Checkpoint, Worktree
from items.services.items import add_item
from items.services.links import associate
from items.services.people import add_participant
from items.services.storage import store
from items.sources.base import Fetched, Participant
from reviews.changes.services import create_change, intervene
from reviews.landing.models import Landing
from reviews.verification.models import Verification
from tasks.models import Person, Task
from tasks.services.checks import add_check, tick_check
from tasks.services.comments import add_comment
from tasks.services.dependencies import link
from tasks.services.people import involve
from tasks.services.restructure import edit_tasks
from tasks.services.tasks import update_task
from tests.factories import GateFactory, RunFactory, TaskFactory

HTMX = {"HX-Request": "true"}
ATTACK = '"><script>alert(1)</script>'


def fill(task, repository_id, count, text="text"):
    autopilot = Autopilot.objects.first() or Autopilot.objects.create(workflow="quick-fix", stopped_because=text)
    definition = Definition(text, text, {text: Step(text, "gate", text, {"approve": "done"})})
    for number in range(count):
        names = [f"{text}{Task.objects.count()}"]
        hanging = {"tags": names, "people": names, "requesters": names, "checks": [{"text": text}], "deadline": "today"}
        other = TaskFactory(title=text, summary=text, parent_id=task.pk, metadata={text: text}, **hanging)
        link(other, task, text)
        Host.objects.create(name=names[0], harnesses=[text], is_draining=bool(number % 2))
        link(task, TaskFactory(title=text), text)
        tick_check(add_check(task, text), evidence=text)
        add_comment(task, text)
        involve(task, Person.objects.order_by("pk").last(), "person")
        involve(other, Person.objects.order_by("pk").first(), "person")
        edit_tasks([task.pk], lambda task, names=names: update_task(task, add_tags=names, metadata={text: text}))
        other.repositories.add(repository_id)
        said = {"id": text, "author": text, "at": timezone.now().isoformat(), "text": text, "about": text}
        facts = {"author": text, "labels": [text], "branch": text, "reviewers": [{"login": text, "state": text}]}
        people = [Participant(f"{text}{other.pk}", "author")]
        item = add_item(f"acme/shop#{other.pk}", fetch=False)
        store(item, Fetched(text, text, [said], facts, "CLOSED", timezone.now(), people))
        item.refresh_from_db()
        for each in (task, other):
            associate(each, item, text)
        associate(task, add_item(text))
        add_participant(item, Person.objects.order_by("pk").first())
        TaskFactory(title=text, status="in_review")
        changed = [{"path": text, "change": "added", "added": 1, "removed": 0}]
        session = {"session__label": text, "session__external_id": f"{text}{other.pk}", "session__cwd": text}
        facts = {"was_prompted": True, "started_at": timezone.now(), "model": text, "changed_files": changed, **session}
        run = RunFactory(task=task, prompt=text, **facts)
        RunFactory(
            task=None, prompt=text, status="failed", error=text, ended_at=timezone.now(), changed_count=1, **facts
        )
        RunFactory(task=other, prompt=text, status="queued", waiting_for="limit", **facts)
        run.gates.add(GateFactory(task=task, title=text, detail={"command": text}))
        path = f"/{other.pk}/{number}"
        worktree = Worktree.objects.create(task=task, repository_id=repository_id, branch=text, path=path, port=1)
        facts = {"task": task, "worktree": worktree, "command": text, "log": text, "time_limit": 1}
        Process.objects.create(kind="setup", **facts)
        Process.objects.create(kind="batch", label=text, ended_at=timezone.now(), status="failed", **facts)
        Process.objects.create(kind="terminal", label=text, **facts)
        schedule = Schedule.objects.create(name=text, schedule="0 3 * * *", timezone="UTC", command=text)
        for each in (schedule, Schedule.objects.get(pk=1)):
            each.runs.create(process=Process.objects.create(kind="schedule", status="failed", error=text, **facts))
        CommandTemplate.objects.create(provider="own", intent="batch", name=text, command=shlex.quote(text))
        PermissionRule.objects.create(command=text, repository_id=repository_id)
        Channel.objects.create(url=f"json://127.0.0.1:1/{other.pk}", label=text)
        notify("gate", text, text, "/inbox").deliveries.update(state="failed", error=text)
        Import.objects.create(name=text, state="done", notes=[text], counts={"tasks": 1})
        Import.objects.get(pk=1).commands.create(label=text, model="tasks.check", key=1, values={"command": text})
        landing = Landing.objects.create(task=task, message=text, status="failed", error=text)
        landing.parts.create(worktree=worktree, branch=text, conflicts=[text])
        for job in (landing, Verification.objects.create(task=task, status="failed", error=text)):
            process = Process.objects.create(kind="check", status="failed", error=text, **facts)
            job.steps.create(
                attempt=job.attempt, label=text, process=process, criterion=add_check(task, text, command=text)
            )
        Landing.objects.create(task=other, message=text, status="failed", error=text)
        intervene(create_change(task, "accepted", title=text, harness=f"{text}{other.pk}", notes=text), note=text)
        run.before = Checkpoint.objects.create(task=task, worktree=worktree, branch=text, reason="before_turn")
        run.save()
        plan_steps = [
            {"key": text, "title": text, "description": text, "criteria": [text], "commands": [text], "after": []}
        ]
        Plan.objects.create(goal=text, summary=text, steps=plan_steps * (number + 1), run=run)
        for each in (task, other):
            enrollment = Enrollment.objects.filter(task=each).first() or Enrollment.objects.create(
                task=each, name=text, reason=text, autopilot=autopilot, frozen=definition.as_json()
            )
            gate = GateFactory(task=each, kind="parked", title=text, detail={"reason": text, "step": text})
            facts = {"status": "parked", "output": text, "reason": text, "gate": gate}
            run.visit = enrollment.visits.create(name=text, **facts)
            run.save()
        transcript = Transcript(run)
        for kind in ("user", "message", "thought", "warning", "error"):
            transcript.add(kind, text)
        transcript.add_tool_update({"title": text, "content": [{"type": "diff", "path": text, "newText": text}]})
        transcript.flush()
        note_runs(run.session)


def lists(task):
    pages = ["/", "/inbox", "/activity", "/operations", "/settings", "/settings/agents", "/settings/repositories"]
    of_task = [f"/task/{task.pk}", f"/task/{task.pk}?tab=timeline", f"/api/tasks/{task.pk}"]
    return [
        *pages,
        *of_task,
        *("/stack", "/graph", "/people", "/person/1", "/history", "/search?q=text", "/palette?q=text"),
        *(f"/?view=list&group={group}" for group in ("status", "person", "tag", "repository")),
        *("/?view=board", "/?view=list&group=none", f"/task/{task.pk}?tab=checks", f"/task/{task.pk}?tab=comments"),
        *("/api/stack", "/api/people", "/api/tags", "/api/graph", "/api/search?q=text", "/api/tasks/ready"),
        *("/items", "/item/1", f"/task/{task.pk}?tab=context", f"/task/{task.pk}/variables", "/settings/refresh"),
        *("/api/items", "/api/inbox", f"/api/tasks/{task.pk}/items", f"/research?task={task.pk}"),
        *("/queue", "/usage", "/chats", f"/task/{task.pk}?tab=checkpoints"),
        *("/api/runs", "/api/chats", "/api/usage", "/api/processes", f"/api/tasks/{task.pk}/sessions"),
        *("/metrics", "/api/metrics", "/api/changes", "/api/landings", f"/api/tasks/{task.pk}/verifications"),
        *("/autopilot", "/plans", "/plan/1", "/workflows", "/api/autopilot", "/api/plans", "/api/enrollments"),
        *(f"/task/{task.pk}?tab=workflow", f"/api/tasks/{task.pk}/workflow", f"/task/{task.pk}/workflow/resume"),
        *("/processes", "/schedules", "/schedule/1", "/schedules/history", "/settings/commands"),
        *("/api/schedules", "/api/schedules/runs", "/api/command-templates", "/api/rules", "/settings/permissions"),
        *("/reviews", "/feedback", "/settings/reviews", "/api/reviews?wait=0", "/api/feedback"),
        *(f"/task/{task.pk}?view=issue", f"/task/{task.pk}?view=pr", f"/api/reviews/task/{task.pk}?wait=0"),
        *("/monitor", "/monitor/totals", "/monitor/1", "/monitor/columns?id=1", "/monitor/1/handoff"),
        *("/api/monitor/sessions", "/api/monitor/totals", "/api/monitor/sessions/1/transcript"),
        f"/task/{task.pk}?tab=diff",
        *("/import", "/import/1", "/export", "/api/imports", "/api/imports/1/commands"),
        *("/settings/notifications", "/settings/appearance", "/api/notifications", "/api/channels"),
        "/api/tasks",
        "/api/gates",
        f"/api/tasks/{task.pk}/runs",
        f"/api/tasks/{task.pk}/worktrees",
    ]


def test_every_list_costs_the_same_number_of_queries_however_long(monkeypatch, owner, task, repository):
    task = Task.objects.get()

    monkeypatch.setattr("items.panels.FRESH", timedelta(days=1))  # Else a slow machine has items fetched again.

    def costs():
        counted = {}
        for url in lists(task):
            with CaptureQueriesContext(connection) as queries:
                assert owner.get(url).status_code == 200
            counted[url] = len(queries)
        return counted

    fill(task, repository["id"], 2)
    owner.get("/")  # The first page of a process builds the inbox's statement.
    few = costs()
    fill(task, repository["id"], 12)

    assert costs() == few


def test_users_text_stays_text_on_every_page(owner, api, task, repository):
    api.patch(f"/tasks/{task['id']}", title=ATTACK, description=ATTACK, summary=ATTACK, next_steps=[{"text": ATTACK}])
    api.patch(f"/repositories/{repository['id']}", name=ATTACK)
    api.post("/groups", name=ATTACK)
    api.patch("/harnesses/pi", name=ATTACK, command=ATTACK)
    task = Task.objects.get()
    fill(task, repository["id"], 1, ATTACK)

    for url in [url for url in lists(task) if not url.startswith("/api")] + [
        "/task/new",
        "/harness/pi",
        *("/search?q=script", "/palette?q=script", "/snapshot/1", "/graph/report", "/task/suggestions?q=script"),
        Process.objects.first().get_absolute_url(),
        Session.objects.get(task=None).get_absolute_url(),
        "/?q=" + ATTACK,
    ]:
        assert "<script>alert" not in owner.get(url).text, url


def test_a_write_answers_htmx_with_an_event_and_a_plain_form_with_a_redirect(owner, task):
    url = f"/task/{task['id']}"

    plain = owner.post(f"{url}/update", {"priority": "high"}, headers={"Referer": f"http://testserver{url}"})
    by_htmx = owner.post(f"{url}/delete", headers=HTMX)

    assert plain.url.endswith(url)
    assert json.loads(by_htmx["HX-Trigger"])["done"]["undo"] == f"/snapshot/1/restore?task={task['id']}"
    assert "This task was deleted" in owner.get(url).text


def test_a_refusal_is_one_sentence_for_htmx_and_a_message_for_a_plain_form(owner, task):
    url = f"/task/{task['id']}/update"

    by_htmx = owner.post(url, {"title": " "}, headers=HTMX)

    assert (by_htmx.status_code, by_htmx.text) == (400, "Give the task a title.")
    assert "Give the task a title." in owner.post(url, {"title": " "}, follow=True).text


@pytest.mark.parametrize(("url", "words"), [("/task/99", "There is no task 99"), ("/nowhere", "There is no page")])
def test_an_unknown_address_is_a_page_with_a_way_on(owner, url, words):
    response = owner.get(url)

    assert (response.status_code, words in response.text, "Go to Tasks" in response.text) == (404, True, True)


def test_a_step_that_was_rewritten_meanwhile_is_not_ticked_by_mistake(owner, api, task):
    api.patch(f"/tasks/{task['id']}", next_steps=[{"text": "New"}])

    assert owner.post(f"/task/{task['id']}/step", {"text": "Old", "done": "on"}, headers=HTMX).status_code == 409
    owner.post(f"/task/{task['id']}/step", {"text": "New", "done": "on"})

    assert Task.objects.get().next_steps == [{"text": "New", "done": True}]


def test_a_harness_is_added_as_it_would_be_typed_in_a_shell(owner):
    owner.post("/harness", {"name": "My Agent", "command_line": "'/opt/my agent' --acp", "env": "A=b=c\r\n\r\nD=\r\n"})

    harness = Harness.objects.get(pk="my-agent")
    assert (harness.command, harness.args, harness.env) == ("/opt/my agent", ["--acp"], {"A": "b=c", "D": ""})


def test_every_icon_that_a_template_names_is_in_the_sprite():
    sprite = (settings.ROOT / "static/vendor/lucide/sprite.svg").read_text()
    templates = "".join(path.read_text() for path in (settings.ROOT / "templates").rglob("*.html"))

    assert set(re.findall(r'{% icon "([\w-]+)"', templates)) - set(re.findall(r'id="([\w-]+)"', sprite)) == set()


def test_pages_and_their_files_are_compressed_and_still_revalidate(owner):
    page, style = (owner.get(each, headers={"Accept-Encoding": "gzip"}) for each in ("/", "/static/css/tokens.css"))

    assert b"<main" in gzip.decompress(page.content)
    assert b"--canvas" in gzip.decompress(style.getvalue())
    again = owner.get("/static/css/tokens.css", headers={"If-Modified-Since": style["Last-Modified"]})
    assert (again.status_code, "ETag" in style) == (304, False)


def test_the_new_task_dialog_offers_the_groups(api, owner, repository):
    group = api.post("/groups", name="Shop", repository_ids=[repository["id"]]).json()
    assert f'<option value="{group["id"]}">Shop</option>' in owner.get("/task/new").text

    for picked in (group["id"], ""):
        owner.post("/task/new", {"line": "A task", "group_id": picked})

    assert list(Task.objects.order_by("pk").values_list("group", flat=True)) == [group["id"], None]
