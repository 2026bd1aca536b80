"""All that shows runs has them in the order of their turns, also where one overtook another."""

from datetime import timedelta

import pytest
from django.utils import timezone

from agents.context.brief import task_brief
from agents.monitor import queries, rows
from agents.runs import conversation
from agents.runs.models import Run
from agents.runs.transcript import Transcript
from tests.factories import RunFactory


@pytest.fixture
def turns(db):
    """A ran, C steered past B, B ran, and E has steered past D, which both wait. They are in that order."""
    began, first = timezone.now(), RunFactory(prompt="A")
    runs = {"A": first} | {name: RunFactory(task=first.task, session=first.session, prompt=name) for name in "BCDE"}
    for name, run in runs.items():
        transcript = Transcript(run)
        for _ in range(30):
            transcript.add("user", name)
        transcript.flush()
    for minutes, name in enumerate("ACB"):
        moment = began + timedelta(minutes=minutes)
        Run.objects.filter(prompt=name).update(started_at=moment, ended_at=moment, status="succeeded", changed_count=1)
    Run.objects.filter(prompt__in="DE").update(status="queued")
    Run.objects.filter(prompt__in="CE").update(goes_first=True)
    return [Run.objects.get(prompt=name) for name in "ACBED"]


def test_the_transcript_pages_back_in_that_order(turns):
    windows = [conversation.window("task", turns[0].task_id)]
    while first := windows[0]["first"]:
        windows.insert(0, conversation.window("task", turns[0].task_id, before=(first.run_id, first.first_seq)))

    parts = [part for window in windows for part in window["parts"]]
    assert [entry for part in parts for entry in part["entries"]] == [e for run in turns for e in run.entries.all()]
    assert [part["run"] for part in parts if part["has_footer"]] == sorted(turns, key=lambda run: run.place) == turns
    assert windows[-1]["follow"]["after_run"] == max(run.pk for run in turns)


def test_lists_the_brief_and_the_monitor_have_that_order(api, turns):
    task, session = turns[0].task, turns[0].session
    rows.note_runs(session)
    monitored = session.monitored.get()

    for path in ("/runs", f"/tasks/{task.pk}/runs"):
        assert api.ids(path, "prompt") == list("DEBCA")
    assert [line[-1] for line in task_brief(task, with_work=True).splitlines() if "Asked:" in line] == list("ACBED")
    assert "".join(entry.text for entry in queries.transcript(monitored, 150).entries)[::30] == "ACBED"
    assert queries.prompts_of(monitored).later == list("CBED")
    assert [list(Run.objects.before(run)) for run in turns] == [turns[:place][::-1] for place in range(5)]
