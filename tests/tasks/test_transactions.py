import pytest
from django.db import transaction

from agents.schedules.models import Schedule
from items.net.http import Service
from tasks.lib.git import ask_git, git
from tasks.models import Repository
from tasks.services.repositories import add_repository


@pytest.mark.parametrize("call", [git, ask_git])
def test_git_runs_only_outside_a_transaction(db, checkout, call):
    with pytest.raises(RuntimeError, match="git must not run inside a transaction"), transaction.atomic():
        call(checkout, "branch", "inside")

    call(checkout, "branch", "outside")

    assert git(checkout, "branch", "--format=%(refname:short)").split() == ["main", "outside"]


def test_a_service_that_runs_git_cannot_be_wrapped_in_a_transaction(committing_db, checkout):
    with pytest.raises(RuntimeError, match="inside a transaction"), transaction.atomic():
        add_repository(str(checkout))

    assert not Repository.objects.exists()


def test_a_request_is_sent_only_outside_a_transaction(db, outside):
    github = Service("GitHub", outside.env["AGENTIC_GITHUB_API_URL"])

    with pytest.raises(RuntimeError, match="HTTP request must not run inside a transaction"), transaction.atomic():
        github.get("/user")

    assert github.get("/user").status == 401


def test_the_admin_saves_a_schedule_with_a_folder_in_its_transaction(owner, checkout):
    fields = owner.get("/admin/agents/schedule/add/").context["adminform"].form
    form = {each.name: each.value() for each in fields if each.value() is not None}
    form |= {"name": "Nightly", "schedule": "0 3 * * *", "timezone": "UTC", "command": "true", "cwd": str(checkout)}

    owner.post("/admin/agents/schedule/add/", form)

    assert Schedule.objects.get().cwd == str(checkout.resolve())
