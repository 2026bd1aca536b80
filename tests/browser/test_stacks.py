import pytest
from playwright.sync_api import expect

from tests.support.stacks import Stacks


@pytest.mark.slow
def test_a_tasks_page_draws_its_stack(own_server, visit):
    own_server.start().add_scripted_agent(is_default=True)
    stacks = Stacks(own_server)
    root = stacks.add("Add the orders table", {"a.txt": "1"})
    sides = [
        stacks.add(title, {f"{title[0]}.txt": "1"}, root) for title in ("List orders", "Refund an order by its id")
    ]
    top = stacks.add("Show refunds on the orders page", {"t.txt": "1"}, *sides)
    stacks.fly()
    stacks.waits(top)

    for width in (1440, 390):
        page = visit(own_server, f"/task/{top['id']}", width)
        stack = page.get_by_role("list", name="Stack, in the order of landing")

        expect(stack.get_by_role("listitem")).to_have_count(3)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        stack.get_by_role("link").first.click()
        expect(page).to_have_url(f"{own_server.url}/task/{root['id']}")
