"""From the first visit to a landed task, in a browser, on a fresh clone and with the default settings."""

from playwright.sync_api import expect

from tests.support import real_agents
from tests.support.accessibility import require_accessible
from tests.support.llm import Reply, Shell
from tests.support.programs import require_program
from tests.support.registry import Registry
from tests.support.toolchains import SAMPLES, as_a_new_user, clone_sample


def test_one_click_prepares_a_repository_and_its_first_task_lands(own_server, visit, llm):
    require_program("opencode")
    own_server.env |= real_agents.configure("opencode", own_server.home, llm.url)
    del own_server.env["npm_config_offline"]
    own_server.env["AGENTIC_DEFAULT_HARNESS"] = "opencode"
    command = f"{SAMPLES['pnpm'].add} && git commit -am 'Say farewell'"
    llm.on("Add the farewell", Reply(tool=Shell(command)), Reply("It is added."))
    with Registry() as registry:
        server = as_a_new_user(own_server, registry).start()
        checkout = clone_sample(server, registry, "pnpm")
        page = visit(server)
        main = page.get_by_role("main")

        page.get_by_role("link", name="Browse…").click()
        page.get_by_label("Or type a path").fill(str(checkout))
        page.get_by_role("button", name="Add", exact=True).click()
        expect(
            page.get_by_role("checkbox", name="pnpm install --frozen-lockfile Setup · from pnpm-lock.yaml")
        ).to_be_checked()
        require_accessible(page)
        page.get_by_role("button", name="Prepare", exact=True).click()
        expect(main).to_contain_text("Prepared. 1 check guards each task.")
        expect(main).to_contain_text("Passes, and fails when the source is broken")
        require_accessible(page)

        page.get_by_role("link", name="Create a task").click()
        page.get_by_label("Title").fill("Say farewell")
        page.get_by_role("button", name="Create task").click()
        page.get_by_label("Prompt").fill("Add the farewell")
        page.keyboard.press("Enter")
        expect(page.get_by_role("region", name="Transcript")).to_contain_text("The hook ran")
        page.get_by_role("button", name="Verify").click()
        page.get_by_role("link", name="Land…").click()
        page.get_by_role("button", name="Land", exact=True).click()
        expect(main).to_contain_text("Landed on main as")

    assert server.get("/runs/1")["sandbox"] == "bubblewrap"  # So its command asked nothing.
    assert "farewell" in (checkout / "pnpm-lock.yaml").read_text()
    assert [(each["command"], each["met"]) for each in server.get("/tasks/1/checks")] == [("pnpm run test", True)]
