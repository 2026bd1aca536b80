import json
import re
import shlex
import sys

import pytest
from playwright.sync_api import expect

from tests.support.accessibility import require_accessible
from tests.support.projects import Project
from tests.support.server import eventually

# A previewed app that tries each way to the owner's cookie and to the API. It notes every cookie that it gets.
APP = """
import http.server, os, sys
port, agentic = int(os.environ["PORT"]), sys.argv[1]
own = f"http://127.0.0.1:{port}"
PAGE = f\"""<h1>My app</h1><img src="{own}/image"><iframe src="{own}/frame"></iframe><p id="api"></p>
<a href="{own}/link">Same frame</a> <a href="{own}/top" target="_top">Top</a>
<a href="{own}/popup" target="_blank">Popup</a>
<script>
const call = (options) => fetch("{agentic}/api/tasks", {{credentials: "include", ...options}})
  .then((each) => each.status, () => "blocked");
Promise.all([call({{}}), call({{method: "POST", mode: "no-cors", body: '{{"title": "Planted"}}'}})])
  .then(([read]) => (api.textContent = `API: ${{read}}`));
</script>\"""
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        print("GOT", self.path, self.headers.get("Cookie"))
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(PAGE.encode() if self.path == "/" else b"Other")
http.server.ThreadingHTTPServer(("127.0.0.1", port), Handler).serve_forever()
"""


def test_typing_in_a_terminal_resizing_it_and_reloading(server, visit):
    task = Project(server).task()
    page = visit(server, f"/task/{task['id']}")

    page.get_by_role("button", name="Terminal", exact=True).click()
    shown = page.frame_locator("iframe.terminal").locator(".xterm-rows")
    expect(shown).to_contain_text(re.compile(r"[$#] "))
    page.keyboard.type("cat README.md; printf '\\033[38;2;1;200;3mgreen%s\\033[0m\\n' $((6*7)); wide=$(tput cols)\n")
    expect(shown).to_contain_text("# Sample")
    expect(shown.get_by_text("green42")).to_have_css("color", "rgb(1, 200, 3)")

    page.set_viewport_size({"width": 1100, "height": 600})
    page.keyboard.type("until [ $(tput cols) -lt $wide ]; do sleep 0.1; done; echo narrow$((1+1))\n")
    expect(shown).to_contain_text("narrow2")
    page.reload()
    expect(shown).to_contain_text("green42")
    page.keyboard.type("echo again$((2+1))\n")
    expect(shown).to_contain_text("again3")

    page.keyboard.press("Shift+Escape")
    expect(page.locator("main")).to_be_focused()
    page.get_by_role("button", name="Close").click()
    expect(page.locator("#log")).to_contain_text("again3")
    page.get_by_role("button", name="Run again").click()
    expect(shown).to_contain_text(re.compile(r"[$#] "))
    page.keyboard.type("exit\n")
    expect(page.locator("#process-bar")).to_contain_text("Finished")
    expect(page.get_by_label("Prompt")).to_be_in_viewport()


def test_a_previewed_app_gets_no_cookie_and_cannot_call_the_api(server, visit):
    task = Project(server).task({"serve.py": APP, "index.html": ""})
    page = visit(server, f"/task/{task['id']}", is_policy_tried=True)

    page.get_by_role("link", name="Preview…").click()
    expect(page.get_by_role("dialog").get_by_label("Command")).to_have_value(re.compile("http.server"))
    page.get_by_role("dialog").get_by_label("Command").fill(f"{shlex.quote(sys.executable)} serve.py {server.url}")
    page.get_by_role("button", name="Start").click()
    app = page.frame_locator(".preview iframe")
    expect(app.get_by_role("heading")).to_have_text("My app")
    expect(app.locator("#api")).to_have_text("API: blocked")
    for name in ("Top", "Popup", "Same frame"):
        app.get_by_role("link", name=name).click()
    page.get_by_role("button", name="Reload").click()
    expect(app.get_by_role("heading")).to_have_text("My app")

    [process] = server.get(f"/processes?task_id={task['id']}")
    log = eventually(lambda: (text := server.process_of(process)["log"]).count("GOT /frame") == 2 and text)
    got = dict(re.findall(r"GOT (\S+) (.*)", log))
    assert ({"/", "/image", "/frame"} <= got.keys(), {"/top", "/popup", "/link"} & got.keys()) == (True, set())
    assert ("agentic_" in log, "Planted" in json.dumps(server.get("/tasks"))) == (False, False)
    page.get_by_role("button", name="Stop").click()
    expect(page.locator(".preview")).to_be_hidden()


@pytest.mark.slow
def test_a_template_a_batch_run_and_a_schedule(server, visit):
    page = visit(server, "/settings/commands")
    page.locator("#intent-batch").get_by_role("link", name="New").click()
    for label, text in {"Provider": "echoer", "Name": "Plain", "Command": "echo said "}.items():
        page.get_by_role("dialog").get_by_label(label).fill(text)
    page.get_by_role("button", name="prompt", exact=True).click()
    page.get_by_role("button", name="Save").click()
    page.get_by_label("Move echoer: Plain").press("ArrowUp")
    eventually(lambda: server.get("/command-templates")[-1]["provider"] != "echoer")
    require_accessible(page)

    page.goto("/processes")
    page.get_by_role("link", name="Batch run…").click()
    page.get_by_label("Program").select_option(label="echoer: Plain")
    page.get_by_label("Prompt").fill("<b>this</b>")
    page.get_by_role("button", name="Start").click()
    expect(page.locator("#log")).to_have_text("said <b>this</b>")

    page.goto("/schedules")
    page.get_by_role("link", name="New schedule").click()
    page.get_by_label("Name").fill("From a page")
    page.get_by_label("When, as in cron").fill("0 0 31 2 *")
    expect(page.locator("#next-runs")).to_contain_text("never comes")
    page.get_by_label("When, as in cron").fill("5 4 1 1 *")
    expect(page.locator("#next-runs")).to_contain_text("1 Jan, 04:05")
    page.get_by_label("Command", exact=True).first.fill("echo on time")
    require_accessible(page)
    page.get_by_role("button", name="Save").click()
    page.get_by_role("switch").uncheck()
    expect(page.get_by_text("It is off.")).to_be_visible()
    page.get_by_role("button", name="Run now").click()
    expect(page.locator("#log")).to_have_text("on time")
    page.set_viewport_size({"width": 390, "height": 800})
    for url in ("/schedules", "/processes"):
        page.goto(url)
        require_accessible(page)
