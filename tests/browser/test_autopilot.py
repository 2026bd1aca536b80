import pytest
from playwright.sync_api import expect

from tests.support.accessibility import require_accessible
from tests.support.projects import waiting_for
from tests.support.server import eventually, script
from tests.support.workflows import Flows


@pytest.mark.slow
def test_a_night_ends_in_a_drawn_stack_and_one_summary(own_server, visit):
    own_server.start()
    flows = Flows(own_server)

    def new(title, *below):
        writes = script(["spend", 0.75], ["write", f"{len(title)}.txt", title])
        fields = {"harness_id": own_server.add_scripted_agent(default=writes), "before_ids": [*below]}
        return flows.new("true", title=title, **fields)["id"]

    low = new("Store the bills")
    middle = new("Export the bills as CSV", low)
    new("Mail the export to the accountant on the first of each month", middle)
    new("Round once")

    own_server.post("/autopilot/start", workflow="quick-fix", budget=20)

    (told,) = eventually(lambda: own_server.get("/notifications"), 180)
    assert (told["body"], told["path"]) == ("4 wait for your approval. It cost $3.00.", "/morning")
    for width, scheme in ((1440, "light"), (390, "dark")):
        page = visit(own_server, "/autopilot", width=width, color_scheme=scheme)
        expect(page.locator("#report-stacks a")).to_contain_text(["Store the bills", f"on #{low}", f"on #{middle}"])
        expect(page.get_by_role("link", name="Review them")).to_have_attribute("href", "/morning")
        require_accessible(page)


@pytest.mark.slow
def test_its_agents_can_be_stopped_while_it_is_off(own_server, visit, tmp_path):
    flows = Flows(own_server.start())
    task, name = flows.new(), flows.define({"work": {"command": waiting_for(tmp_path)}})
    own_server.post("/autopilot/start", workflow=name)
    eventually((tmp_path / "reached").exists)
    for path, body in (("stop", {}), ("start", {"workflow": name, "tag": ["other"]}), ("stop", {})):
        own_server.post(f"/autopilot/{path}", **body)
    page = visit(own_server, "/autopilot")

    page.get_by_role("button", name="Stop its agents too").click()

    expect(page.locator("#report-ended")).to_contain_text("You stopped the autopilot.")
    assert flows.read(task)["status"] == "stopped"
