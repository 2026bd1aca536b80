"""These walk the URL table, so a route added later is covered without a new test."""

import re
import socket
import time

import pytest
from django.test import Client
from django.urls import URLResolver, get_resolver
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from agentic_site.access import links
from agentic_site.api import api as ninja_api
from agentic_site.urls import websocket_urlpatterns
from agents.runs.models import Run
from tests.conftest import ApiClient
from tests.factories import GateFactory, RunFactory
from tests.support.server import eventually

METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
OWN_CREDENTIALS = ("/login", "/between-hosts")
# Everything that a run's token may call. Adding to it is a decision about what agents can do.
OPEN_TO_AGENTS = {
    *("GET /health", "GET /doctor", "POST /questions", "GET /questions/1"),
    *("GET /tasks", "POST /tasks", "GET /tasks/1", "PATCH /tasks/1", "GET /tasks/1/context"),
    *("GET /tasks/1/timeline", "GET /tasks/1/stream", "GET /tasks/1/test-changes", "GET /operations"),
    *("GET /repositories", "GET /repositories/1", "GET /groups", "GET /groups/1", "GET /harnesses"),
    *("GET /tasks/1/worktrees", "GET /tasks/1/worktrees/1", "GET /tasks/1/checkpoints"),
    *("GET /tasks/1/runs", "GET /runs/1", "GET /runs/1/events", "GET /runs/1/stream", "GET /runs"),
    *("GET /tasks/ready", "POST /tasks/claim", "GET /tasks/deadlines", "POST /tasks/batch", "GET /tags", "GET /here"),
    *("GET /tasks/1/checks", "POST /tasks/1/checks", "PATCH /checks/1", "DELETE /checks/1", "POST /checks/1/tick"),
    *("POST /checks/1/untick", "GET /tasks/1/metadata", "PATCH /tasks/1/metadata", "GET /search"),
    *("GET /tasks/1/comments", "POST /tasks/1/comments", "PATCH /comments/1", "DELETE /comments/1"),
    *("GET /tasks/1/dependencies", "POST /tasks/1/dependencies", "DELETE /tasks/1/dependencies/1"),
    *("POST /tasks/1/wire", "GET /graph", "GET /graph/order", "GET /graph/critical-path", "GET /graph/mermaid"),
    *("GET /graph/validate", "GET /history", "POST /history", "GET /history/1"),
    *("GET /people", "POST /people", "GET /people/1", "PATCH /people/1", "POST /tasks/1/people"),
    *("DELETE /tasks/1/people/1", "POST /tasks/1/requesters", "DELETE /tasks/1/requesters/1"),
    *("GET /items", "POST /items", "GET /items/1", "PATCH /items/1", "POST /items/1/refresh", "POST /items/1/people"),
    *("DELETE /items/1/people/1", "GET /tasks/1/items", "POST /tasks/1/items", "DELETE /tasks/1/items/1"),
    *("POST /research", "POST /library-docs", "GET /tasks/1/context/brief", "GET /tasks/1/context/versions"),
    *("GET /stack", "GET /stack/current", "GET /stack/history"),
    *("GET /monitor/sessions", "GET /monitor/sessions/1", "GET /monitor/sessions/1/transcript"),
    *("GET /tasks/1/sessions", "POST /tasks/1/sessions", "GET /tasks/1/sessions/1"),
    *("POST /tasks/1/verify", "GET /tasks/1/verifications", "GET /verifications/1", "GET /conflicts"),
    *("GET /tasks/1/diff", "GET /changes", "POST /changes", "GET /changes/1", "GET /metrics"),
    *("GET /workflows", "GET /workflows/1", "POST /workflow-validations", "GET /tools"),
    *("GET /tasks/1/workflow", "POST /tasks/1/workflow/transit"),
}


def paths(patterns=None, prefix="/"):
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + re.sub(r"\(\?P<\w+>[^)]*\)|<[^>]+>", "1", str(entry.pattern)).strip("^$")
        yield from paths(entry.url_patterns, route) if isinstance(entry, URLResolver) else [route]


def guarded_paths():
    found = {*paths(), "/static/css/tokens.css", "/no/such/page"} - {"/api/health"}
    assert {"/", "/api/tasks/1", "/api/docs", "/admin/tasks/task/1/change/"} < found
    return sorted(found)


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer "}])
def test_without_the_token_every_route_but_health_refuses(db, headers):
    client = Client(headers=headers)

    answers = {(path, client.generic(method, path).status_code) for path in guarded_paths() for method in METHODS}

    assert {answer for answer in answers if answer[1] != 401} == set()
    assert client.get("/api/health").json() == {"status": "ok"}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "rebound.example"}, 400),
        ({"Host": "localhost:8600", "Origin": "https://evil.example"}, 403),
        ({"Host": "localhost:8600", "Origin": "http://localhost:3000"}, 403),
        ({"Host": "localhost:8600", "Origin": "https://localhost:8600"}, 403),
        ({"Host": "localhost:8600", "Origin": "null"}, 403),
    ],
)
def test_a_foreign_host_or_origin_is_refused_even_with_the_token(api, headers, status):
    answers = {api.generic(method, path, headers=headers).status_code for path in paths() for method in METHODS}

    assert answers == {status}


def test_a_browser_at_an_unknown_host_gets_a_page_that_says_so(db, client):
    answer = client.get("/", headers={"Host": "other.example", "Accept": "text/html"})

    assert (answer.status_code, '<p role="alert">This host name is not allowed' in answer.text) == (400, True)


def test_the_cookie_changes_nothing_without_the_csrf_token(owner):
    browser = Client(enforce_csrf_checks=True)
    browser.cookies = owner.cookies
    writes = [(method, f"/api{path}") for method, path in api_operations() if method != "GET"]
    writes += [
        ("POST", path)
        for path in guarded_paths()
        if not path.startswith(("/api/", *OWN_CREDENTIALS, "/static", "/no/"))
    ]

    assert {write for write in writes if browser.generic(*write).status_code not in (403, 404)} == set()
    token = re.search(r'"X-CSRFToken": "(\w+)"', browser.get("/").text)[1]
    created = browser.post("/api/tasks", {"title": "A"}, "application/json", headers={"X-CSRFToken": token})
    assert created.status_code == 201


def test_only_a_job_s_own_token_opens_the_route_between_hosts(owner, api, agent_api):
    assert {each.generic("POST", "/between-hosts?verb=fetch").status_code for each in (owner, api, agent_api)} == {401}


def api_operations():
    for path, methods in ninja_api.get_openapi_schema(path_prefix="/")["paths"].items():
        yield from ((method.upper(), re.sub(r"\{\w+\}", "1", path)) for method in methods)


def test_an_agent_s_token_opens_only_the_listed_routes(agent_api):
    def is_open(method, path):
        return agent_api.call(method, path.replace("/1", "/999999")).status_code not in (401, 403)

    assert {f"{method} {path}" for method, path in api_operations() if is_open(method, path)} == OPEN_TO_AGENTS
    pages = [path for path in guarded_paths() if not path.startswith(("/api/", *OWN_CREDENTIALS))]
    assert {agent_api.generic("GET", path).status_code for path in pages} == {403}


def test_an_agent_cannot_pick_a_more_permissive_harness(agent_api, agent_run):
    assert agent_api.patch(f"/tasks/{agent_run.task_id}", harness_id="pi", title="Changed").status_code == 403
    assert agent_api.get(f"/tasks/{agent_run.task_id}").json()["title"] == agent_run.task.title


def test_an_agent_reads_no_transcript_outside_its_task(api, agent_api, agent_run):
    other = RunFactory(prompt="A private prompt")
    api.post(f"/gates/{GateFactory(task=other.task, title='Run a private command').pk}/approve")

    assert agent_api.get(f"/runs/{agent_run.pk}/events").status_code == 200
    for path in ("", "/events", "/stream"):
        assert agent_api.get(f"/runs/{other.pk}{path}").status_code == 404
    for path in ("", "/runs", "/timeline"):
        assert "private" in api.get(f"/tasks/{other.task_id}{path}").text
        assert "private" not in agent_api.get(f"/tasks/{other.task_id}{path}").text


@pytest.mark.parametrize("change", [{"status": "succeeded"}, {"attempt": 2}])
def test_a_run_s_token_ends_with_its_attempt(agent_api, change):
    Run.objects.update(**change)

    assert agent_api.get("/tasks").status_code == 401


def test_a_run_s_token_cannot_be_rewritten_for_another_run(agent_api, agent_run):
    token = agent_api.defaults["HTTP_AUTHORIZATION"].removeprefix("Bearer ")

    assert ApiClient(token.replace(f"run-{agent_run.pk}-", f"run-{RunFactory().pk}-")).get("/tasks").status_code == 401


def test_the_login_link_opens_the_app_and_the_admin_until_the_token_changes(owner, settings):
    assert owner.get("/").status_code == owner.get("/admin/").status_code == 200
    assert owner.cookies[settings.SESSION_COOKIE_NAME]["httponly"]

    settings.OWNER_TOKEN = "another"
    assert owner.get("/").status_code == 401


def test_a_login_link_hides_the_token_and_expires(db, client, settings, monkeypatch):
    link = links.login_link("", settings.OWNER_TOKEN)
    assert str(settings.OWNER_TOKEN) not in link
    assert client.get(link.replace("code=1", "code=9")).status_code == 401

    tomorrow = time.time() + links.VALID_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    assert "expired" in client.get(link).text


@pytest.mark.parametrize(("wanted", "shown"), [("/task/3", "/task/3"), ("//evil.example", "/"), ("home", "/")])
def test_pasting_the_token_leads_on_within_the_app(db, client, settings, wanted, shown):
    assert client.post("/login", {"token": f" {settings.OWNER_TOKEN}\n", "next": wanted}).url == shown


def test_pages_load_nothing_from_elsewhere(owner):
    for path in ("/", "/api/docs", "/admin/"):
        response = owner.get(path)
        assert response["Content-Security-Policy"].startswith("default-src 'self';")
        assert "unsafe" not in response["Content-Security-Policy"]
        assert not re.search(r'<(script|link|img)[^>]+="(https?:)?//', response.text)


@pytest.mark.parametrize("path", list(paths(websocket_urlpatterns)))
def test_every_websocket_is_for_the_owner_on_this_origin_only(server, path, tmp_path):
    run = server.prompt(server.new_task(), ["shell", "echo $AGENTIC_TOKEN"], ["wait_for", str(tmp_path / "end")])
    run_token = eventually(lambda: server.said(run).strip())
    port = int(server.url.rpartition(":")[2])

    def opens(token=None, host="127.0.0.1", origin=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        with socket.create_connection(("127.0.0.1", port)) as sock:
            try:
                with connect(f"ws://{host}:{port}{path}", sock=sock, origin=origin, additional_headers=headers):
                    return True
            except InvalidStatus:
                return False

    assert opens(server.token, origin=server.url)
    assert not opens()
    assert not opens("wrong")
    assert not opens(run_token)
    assert not opens(server.token, origin="http://127.0.0.1:1")
    assert not opens(server.token, host="rebound.example")
    (tmp_path / "end").touch()
