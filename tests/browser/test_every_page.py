"""It walks the URL table, on a home with a row in every table, so a new page is checked with no new test."""

import pytest

from tests.agentic_site.access.test_access import paths
from tests.agentic_site.import_export.stored_home import HOMES
from tests.agentic_site.import_export.test_served import unpacked
from tests.support.accessibility import require_accessible

TABS = ("checks", "diff", "context", "comments", "timeline", "checkpoints", "workflow")
VIEWS = ["/?view=board", "/search?q=text", "/task/1?view=issue", *(f"/task/1?tab={each}" for each in TABS)]


@pytest.mark.slow
def test_every_page_meets_wcag_aa_and_logs_no_error(sqlite_server, visit):
    unpacked(max(HOMES.glob("*.xz")), sqlite_server.data / "agentic.sqlite3")
    server = sqlite_server.start("--no-worker")
    routes = [path for path in paths() if not path.startswith(("/api/", "/admin/", "/login"))]
    pages = [path for path in routes if (got := server.http.get(path)).is_success and "<main" in got.text]
    page, problems = visit(server, width=390), []
    page.on("console", lambda message: message.type == "error" and problems.append(f"{page.url}: {message.text}"))

    for path in [*pages, *VIEWS]:
        page.goto(path)
        try:
            require_accessible(page)
        except AssertionError as problem:
            problems.append(str(problem))

    assert len(pages) > 70
    assert not problems, "\n".join(problems)
