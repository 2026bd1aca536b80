import nh3
import pytest

from tasks.lib.markdown import render_document, render_markdown


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script>",
        '<a hx-post="/task/1/delete">click</a>',
        "[click](javascript:alert(1))",
        "[click](data:text/html,x)",
        '```"><img src=x onerror=alert(1)>\ncode\n```',
        "[click](/task/1/delete)",
    ],
)
def test_markup_in_text_stays_text(text):
    html = render_markdown(text)

    assert nh3.clean(html, tags={"p", "pre", "code", "a"}, attributes={"*": {"tabindex", "target"}}) == html


def test_an_image_becomes_a_link_and_is_not_loaded():
    html = render_markdown("![chart](https://example.com/a.png?secret=1)")

    assert "<img" not in html
    assert 'href="https://example.com/a.png?secret=1"' in html


def test_code_is_highlighted():
    assert '<span class="tok-k">def</span>' in render_markdown("```python\ndef f(): pass\n```")


def test_a_document_has_bare_links_and_task_lists():
    html = render_document("- [x] see https://example.com/a, not app.py or javascript:alert(1)")

    assert '<li>☑ see <a href="https://example.com/a"' in html
    assert html.count("<a ") == 1
