import pytest

from items.sources.slack_text import as_markdown
from tasks.lib.markdown import render_markdown
from tests.support.outside.github import user
from tests.support.outside.http import Answer
from tests.support.outside.slack import refusal


@pytest.fixture
def slack(outside):
    return outside.slack


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("<@U1>, see <#C1|ops> and <#C2|>", "@name-U1, see #ops and #name-C2"),
        ("<!here> <!subteam^S1|@oncall> <!date^1^{date}|1 Nov>", "@here @oncall 1 Nov"),
        ("*bold <@U1>* ~gone~ 2*3*4", "<strong>bold @name-U1</strong> <s>gone</s> 2*3*4"),
        ("a &lt;b&gt; &amp;&amp; c", "a &lt;b&gt; &amp;&amp; c"),
        ("`x &lt; *y* <http://a.example|a.example>`", "<code>x &lt; *y* a.example</code>"),
        ("<https://e.example/?a=1&amp;b=2|the [docs]>", 'href="https://e.example/?a=1&amp;b=2"'),
        ("<https://e.example|the [docs]>", ">the [docs]</a>"),
        ("run ```a\n*b*``` now", "<code>a\n*b*\n</code>"),
        ("&gt; quoted", "<blockquote>"),
        ("[a](b) C:\\*", "[a](b) C:\\*"),
        ("&gt; quoted\nmy answer", "</blockquote>\n<p>my answer"),
        ("see __init__.py and _this_", "see __init__.py and <em>this</em>"),
        ("# of users", "<p># of users</p>"),
    ],
)
def test_slack_s_markup_reads_as_it_does_there(text, html):
    assert html in render_markdown(as_markdown(text, lambda pk: f"name-{pk}"))


def test_a_thread_is_read_through_all_pages_with_names(items, api, slack, make):
    slack.page_size, task = 2, make()
    link = slack.thread("Ask <@U02BEN>")
    for number in range(3):
        slack.reply(link, f"Reply {number}")
    slack.reply(link, "Deployed", "U03BOT")
    slack.reply(
        link, "", None, bot_id="B1", username="Alerts", attachments=[{"text": "CPU high"}], files=[{"name": "a.log"}]
    )

    item = items.add(link, task)

    assert item["title"].startswith("acme - #billing - 20")
    assert [(each["author"], each["text"]) for each in item["messages"]] == [
        ("Ana Ruiz", "Ask @Ben Köhler"),
        *(("Ben Köhler", f"Reply {number}") for number in range(3)),
        ("Deploy", "Deployed"),
        ("Alerts", "> CPU high\n\n(File: a.log)"),
    ]
    assert "): Reply 2" in item["content"]
    assert [each["name"] for each in api.task(task)["people"]] == ["Ana Ruiz", "Ben Köhler"]
    slack.requests.clear()
    items.refresh(item)
    assert {each.path for each in slack.requests} == {"/api/conversations.replies"}


def test_an_app_s_blocks_and_attachments_are_read(items, slack):
    link, section = slack.thread(), {"type": "section", "text": {"type": "mrkdwn", "text": "*Deploy* failed"}}
    slack.reply(link, "New alert", blocks=[section | {"fields": [{"type": "plain_text", "text": "in eu-1"}]}])
    words = [{"type": "text", "text": "Ask "}, {"type": "user", "user_id": "U01ANA"}]
    slack.reply(
        link, "", blocks=[{"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": words}]}]
    )
    facts = {"title": "Error 7", "title_link": "https://e.example/7", "fields": [{"title": "Count", "value": "12"}]}
    slack.reply(link, "", attachments=[facts])

    assert [each["text"] for each in items.add(link)["messages"][1:]] == [
        "**Deploy** failed\nin eu-1",
        "Ask @Ana Ruiz",
        "> [Error 7](<https://e.example/7>)\n> Count: 12",
    ]


def test_a_link_to_a_reply_is_its_thread(items, slack):
    link = slack.thread()
    reply = slack.reply(link, "A reply")

    assert items.add(link)["id"] == items.add(reply)["id"] == items.add(reply)["id"]


def test_a_limit_between_pages_loses_no_page(items, slack):
    slack.page_size, link = 1, slack.thread()
    for number in range(3):
        slack.reply(link, f"Reply {number}")
    slack.once(Answer(status=429, headers={"Retry-After": 60}), lambda request: request.values.get("cursor") == "2")
    slack.once(refusal("ratelimited"), lambda request: "user" in request.values)

    item = items.add(link)
    assert (item["is_fetching"], item["messages"], items.held_for()) == (True, [], pytest.approx(60, abs=20))
    items.end_holds()
    items.end_holds()

    assert len(items.get(item)["messages"]) == 4
    assert [each.values.get("cursor") for each in slack.requests if "ts" in each.values] == [None, "2", "2", "3"]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (refusal("not_in_channel"), "“not_in_channel”. Join the channel"),
        (refusal("missing_scope", needed="groups:history"), "It needs groups:history"),
        (refusal("token_revoked"), "refused the token (token_revoked)"),
        (Answer({"ok": True, "messages": []}), "no message"),
        (Answer({"messages": []}), "does not document"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_refusal_names_its_cause_and_keeps_the_thread(items, slack, answer, cause):
    item = items.add(slack.thread())
    slack.once(answer)

    failed = items.refresh(item)

    assert (cause in failed["fetch_error"], failed["messages"]) == (True, item["messages"])


def test_a_browser_s_token_needs_its_cookie_which_is_sent_as_copied(items, slack, settings):
    del settings.ENVIRONMENT["SLACK_TOKEN"]
    item = items.add(slack.thread())
    assert "set SLACK_TOKEN" in item["fetch_error"]

    settings.ENVIRONMENT["AGENTIC_SLACK_TOKEN"] = slack.TOKEN = "xoxc-1"
    assert "set SLACK_COOKIE" in items.refresh(item)["fetch_error"]

    settings.ENVIRONMENT["SLACK_COOKIE"] = "xoxd-a%2Fb"
    assert items.refresh(item)["fetch_error"] is None
    assert slack.requests[-1].headers["cookie"] == "d=xoxd-a%2Fb"


def test_people_are_matched_and_one_who_was_taken_off_stays_off(items, api, slack, make):
    ana = api.post("/people", name="Ana R.", email="ANA@example.com").json()
    api.post("/people", name="ben kohler", aliases=["U99OTHER"])
    task, link = make(), slack.thread()
    item = items.add(link, task)
    api.delete(f"/tasks/{task}/people/{ana['id']}")
    slack.reply(link, "A namesake")

    items.refresh(item)

    assert api.get("/people/U01ANA").json()["item_ids"] == [item["id"]]
    assert [(each["name"], each["aliases"]) for each in api.task(task)["people"]] == [("Ben Köhler", ["U02BEN"])]
    assert [each["item_count"] for each in api.get("/people").json()] == [1, 0, 1]


def test_items_follow_a_merge_of_people_and_its_undo(items, api, slack):
    item, other = items.add(slack.thread()), api.post("/people", name="A. Ruiz").json()

    api.post(f"/people/{other['id']}/merge", source_id=item["person_ids"][0])
    assert items.get(item)["person_ids"] == [other["id"]]

    api.post(f"/people/{item['person_ids'][0]}/restore")
    assert items.get(item)["person_ids"] == item["person_ids"]


def test_a_reviewer_is_poked_once_and_the_title_mentions_nobody(items, api, outside, slack):
    pull = outside.github.pull("Fix <!channel> & co", requested_reviewers=[user("ben"), user("ana.r")])
    poke = f"/items/{items.add(pull['html_url'])['id']}/poke"

    assert "No Slack account is known for ana.r" in api.post(poke, login="ana.r").text
    api.patch("/people/ben", aliases=["@bko"])
    slack.once(refusal("channel_not_found"), lambda request: request.method == "POST")
    assert api.post(poke, login="ben").json()["slack_user_id"] == "U02BEN"
    assert api.post(poke, login="Ben").status_code == 409

    assert [each["channel"] for each in slack.sent] == ["DU02BEN"]
    assert "Fix &lt;!channel&gt; &amp; co" in slack.sent[0]["text"]
    assert api.get("/people/U02BEN").json()["name"] == "ben"
