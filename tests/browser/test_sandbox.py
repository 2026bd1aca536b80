"""A check that needs more than its sandbox has, in a browser."""

from http.server import ThreadingHTTPServer

from playwright.sync_api import expect

from tests.support.accessibility import require_accessible
from tests.support.listeners import Echo, serving
from tests.support.programs import require_bubblewrap
from tests.support.projects import Project
from tests.support.repositories import write


def test_each_thing_that_a_check_needs_is_allowed_with_one_click(own_server, visit):
    require_bubblewrap()
    server = own_server.with_defaults().start()
    write(server.home, {"datasets/prices.csv": "1"})
    with serving(ThreadingHTTPServer(("127.0.0.1", 0), Echo)) as database:
        project = Project(server, checks=[f"curl -sf {database.url} && cat ~/datasets/prices.csv"])
        task, page = project.task({"new.txt": "x"}), visit(server)
        page.goto(f"/task/{task['id']}")
        main = page.get_by_role("main")

        page.get_by_role("button", name="Verify").click()
        expect(main).to_contain_text(f"Let the sandbox connect to localhost:{database.port}?")
        require_accessible(page)
        page.get_by_role("button", name="Always for this repository").click()
        expect(main).to_contain_text("The sandbox hides ~/datasets/prices.csv.")
        page.get_by_role("button", name="Allow once").click()

        expect(page.get_by_role("link", name="Land…")).to_be_visible()
        assert [each["met"] for each in project.checks(task)] == [True]
