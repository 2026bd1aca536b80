import gc
import json
import os
from contextlib import ExitStack, contextmanager

import pytest
from django.apps import apps
from django.test import Client
from django.utils import translation

from agentic_site.access.links import login_link
from tasks.lib.provenance import sign_job_token
from tests.factories import RunFactory
from tests.support.items import Items
from tests.support.llm import ScriptedLLM
from tests.support.outside import Outside
from tests.support.postgres import free_unused_ids
from tests.support.repositories import GIT_CONFIG, make_repository
from tests.support.server import Server

LONGEST_FIRST = [
    "browser",
    "preparation",
    "landing",
    "pull_requests",
    "client",
    "stacks",
    "sandbox",
    "runs",
    "workflows",
    "server",
    "real_agents",
    "hosts",
]
# `make test` leaves these files and folders to `make test-extended`.
EXTENDED = (
    "agentic_site/client/test_documented_commands.py",
    "agentic_site/client/test_habits.py",
    "agentic_site/client/test_tray.py",
    "agentic_site/import_export/test_served.py",
    "agentic_site/server/test_serve.py",
    "agentic_site/server/test_update.py",
    "agents/hosts",
    "agents/processes",
    "agents/real_agents",
    "agents/runs/test_survival.py",
    "agents/sandbox",
    "agents/workflows",
    "agents/worktrees/checkpoints/test_bad_day.py",
    "agents/worktrees/repository_shapes",
    "browser",
    "items/test_served.py",
    "reviews/changes",
    "reviews/landing/test_checking_ahead.py",
    "reviews/landing/test_full_disk.py",
    "reviews/landing/test_pushing.py",
    "reviews/landing/test_unlanded_work.py",
    "reviews/landing/test_unseen_work.py",
    "reviews/morning",
    "reviews/preparation",
    "reviews/pull_requests",
    "reviews/review_queue/test_served.py",
    "reviews/stacks",
    "reviews/stages",
    "reviews/verification/test_kept_setups.py",
)


class ApiClient(Client):
    """Calls `/api` with a token, and takes a JSON body as keywords."""

    def __init__(self, token):
        super().__init__(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {token}"})

    def call(self, method, path, /, **body):
        return self.generic(method, f"/api{path}", json.dumps(body), "application/json")

    def get(self, path, /):
        return self.generic("GET", f"/api{path}")

    def post(self, path, /, **body):
        return self.call("POST", path, **body)

    def patch(self, path, /, **body):
        return self.call("PATCH", path, **body)

    def delete(self, path, /):
        return self.call("DELETE", path)

    def task(self, pk):
        return self.get(f"/tasks/{pk}").json()

    def ids(self, path, key="id"):
        return [row[key] for row in self.get(path).json()]


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    """Keep each folder's tests together in one process, since they share servers."""
    seen = set()
    for item in items:
        item.add_marker(pytest.mark.xdist_group(item.path.parent.name))
        if item.nodeid.removeprefix("tests/").startswith(EXTENDED):
            item.add_marker("extended")
        if item.get_closest_marker("slow_but_for_the_first"):
            if item.function in seen:
                item.add_marker("slow")
            seen.add(item.function)
    yield  # xdist reads the marks, and pytest-django sorts by its own rule.
    places = {name: place for place, name in enumerate(LONGEST_FIRST)}
    items.sort(key=lambda item: (places.get(item.path.parent.name, len(places)), item.path.parent))


def pytest_collection_finish():
    """Else the collector walks all that the tests have imported, again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(autouse=True)
def scratch_folders(settings, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_SYSTEM", GIT_CONFIG)
    settings.ENVIRONMENT = {"AGENTIC_WORKTREE_ROOT": str(tmp_path / "work trées"), "AGENTIC_FS_ROOT": str(tmp_path)}
    settings.ENVIRONMENT["AGENTIC_SDLC_DIR"] = str(tmp_path / "sdlc")


@pytest.fixture(autouse=True)
def english():
    """The test client leaves its last request's language active in this thread."""
    yield
    translation.deactivate()


@pytest.fixture
def db(db):
    free_unused_ids()


@pytest.fixture
def rows_of_migrations(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock():
        rows = {model: list(model._base_manager.all()) for model in apps.get_app_config("agents").get_models()}
    yield
    with django_db_blocker.unblock():
        for model, kept in rows.items():
            model._base_manager.bulk_create(kept)


@pytest.fixture
def committing_db(rows_of_migrations, transactional_db):
    """Other threads see its writes. It is emptied afterwards, and then gets back the rows that migrations made."""


@pytest.fixture
def api(db, settings):
    return ApiClient(settings.OWNER_TOKEN)


@pytest.fixture
def agent_run(db):
    return RunFactory()


@pytest.fixture
def agent_api(agent_run):
    """The API as the agent of `agent_run` sees it."""
    return ApiClient(sign_job_token(agent_run.pk, agent_run.attempt))


@pytest.fixture
def owner(db, client, settings):
    """A browser that has followed the login link."""
    client.get(login_link("", settings.OWNER_TOKEN))
    return client


@pytest.fixture
def checkout(tmp_path):
    return make_repository(tmp_path / "my projects" / "café")


@pytest.fixture
def repository(api, checkout):
    return api.post("/repositories", path=str(checkout)).json()


@pytest.fixture
def task(api, repository):
    return api.post("/tasks", title="Fix the café’s menu", repository_ids=[repository["id"]]).json()


@pytest.fixture
def make(api):
    """Creates a task through the API, and returns its id."""

    def make(title="A task", **fields):
        response = api.post("/tasks", title=title, **fields)
        assert response.status_code == 201, response.text
        return response.json()["id"]

    return make


def kept_for_the_folder(request, start):
    """One server for each folder of tests, so that what a test finds there is the same in every run."""
    folder = request.node.getparent(pytest.Package)
    if request.fixturename not in folder.stash:
        folder.addfinalizer((stack := ExitStack()).close)
        folder.stash[request.fixturename] = stack.enter_context(start)
    return folder.stash[request.fixturename]


@contextmanager
def serving(folder, env):
    with Server(folder, env) as server:
        server.start().add_scripted_agent(id="scripted", is_default=True)
        yield server
    assert "Traceback" not in server.log.read_text()


@pytest.fixture(scope="module")
def server(request, tmp_path_factory):
    """The real server and workers, shared by the tests that leave them as they were."""
    secrets = {"SLACK_TOKEN": "slack-secret", "GH_TOKEN": "github-secret", "PROVIDER_KEY": "the-agent-needs-this"}
    return kept_for_the_folder(request, serving(tmp_path_factory.mktemp("server"), secrets))


@pytest.fixture
def own_server(tmp_path):
    """A server that the test starts itself, and may break."""
    with Server(tmp_path) as server:
        yield server


@pytest.fixture
def sqlite_server(tmp_path):
    """The same, for a test of the database's file."""
    with Server(tmp_path, postgres=False) as server:
        yield server


@pytest.fixture
def outside(settings):
    with Outside() as outside:
        settings.ENVIRONMENT |= outside.env
        yield outside


@pytest.fixture
def items(api, outside):
    return Items(api)


@pytest.fixture
def agent_items(agent_api, outside):
    return Items(agent_api)


@pytest.fixture(scope="module")
def connected(request, tmp_path_factory):
    """The real server, with the services of its `outside`."""

    @contextmanager
    def start():
        with Outside() as outside, serving(tmp_path_factory.mktemp("connected"), outside.env) as server:
            server.outside = outside
            yield server

    return kept_for_the_folder(request, start())


@pytest.fixture
def llm():
    with ScriptedLLM() as llm:
        yield llm
