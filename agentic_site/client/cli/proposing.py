"""Previewing a task's pull request, with the agent's draft, before it is opened."""

from agentic_site.client.cli.output import agrees, is_at_a_terminal, say
from agentic_site.client.cli.procedures import show_procedure
from agentic_site.client.cli.run_output import finished
from agentic_site.client.http import Api, Failure, JsonObject


def preview_of(api: Api, task: int, body: JsonObject, may_wait: bool) -> JsonObject:
    """Return what would be published. If an agent did the work and no text was given, it drafts that first."""
    path, chosen = f"/tasks/{task}/pull-request", {"worktree_id": body.get("worktree_id")}
    preview = api.get(path, **chosen)
    if may_wait and preview["is_new"] and "body" not in body and preview["is_draft_due"]:
        say("The agent is drafting the title and description.")
        try:
            problem = finished(api, api.post(f"{path}/draft", chosen)["id"])["error"]
        except Failure as failure:
            problem = str(failure)
        if problem:
            say(f"{problem} The task's own text is used.")
        preview = api.get(path, **chosen)
    title = body.get("title") or body.get("message", "").strip().partition("\n")[0] or preview["title"]
    for target in preview["targets"]:
        target["projects"].sort(key=lambda each: each.lower() != body.get("project", "").lower())
    return preview | {"title": title, "body": body.get("body", preview["body"])}


def ask_to_open(preview: JsonObject) -> None:
    """On a terminal, show a new pull request and ask. Raise if the answer is no."""
    question = f"{show_pull_request(preview, False)}\n\nOpen this pull request?"
    if preview["is_new"] and is_at_a_terminal() and not agrees(question):
        raise Failure("Nothing was pushed. Give other text with --title and --body.")


def show_pull_request(result: JsonObject, markdown: bool) -> str:
    if "targets" not in result:
        return show_procedure(result, markdown)
    places = [
        f"Pushes {each['head']} to {each['url']}"
        if each["url"]
        else f"{each['head']} → {each['projects'][0]} {each['base']}"
        for each in result["targets"]
    ]
    text = [result["title"], result["body"], result["footer"]] if result["is_new"] else []
    return "\n\n".join(filter(None, ["\n".join(places), *text]))
