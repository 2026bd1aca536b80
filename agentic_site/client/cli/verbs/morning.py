from agentic_site.client.cli.landing_together import outcomes, show_progress
from agentic_site.client.cli.output import fields, section, table
from agentic_site.client.cli.procedures import NO_WAIT
from agentic_site.client.cli.tree import TASK, Options, arg, text_or_stdin, verb
from agentic_site.client.http import Api, JsonObject


def show_waiting(rows: list[JsonObject], markdown: bool) -> str:
    rows = [row | {"after": [each["task_id"] for each in row["blockers"]]} for row in rows]
    return table("task_id", "state", "after", "title")(rows, markdown)


def show_card(card: JsonObject, markdown: bool) -> str:
    waiting = card["waiting"]
    parts = {
        "Asked": [card["asked"]],
        "The agent says": card["said"],
        "Evidence": [f"[{'x' if each['met'] else ' '}] {each['text']}  {each['evidence']}" for each in card["checks"]],
        "Deserves a look": [each["text"] for each in card["flags"]],
        "Stands on": [
            f"#{each['task_id']} {each['title']}{'' if each['is_approved'] else ' (not approved)'}"
            for each in waiting["blockers"]
        ],
        "Approving ticks": [each["text"] for each in waiting["unticked"]],
        "Approving accepts": [f"{each['path']}: {each['reason']}\n{each['patch']}" for each in card["test_changes"]],
    }
    text = fields("task_id", "title", "state")(waiting, markdown)
    text += "".join(section(name, "\n".join(lines), markdown) for name, lines in parts.items())
    how = f"{card['effect']}\nagentic morning approve {waiting['task_id']} --expected {card['fingerprint']}"
    return f"{text}\n\n{card['obstacle'] or how}"


@verb(show=show_waiting)
def list_(api: Api, options: Options) -> object:
    """List the work that waits to land, in the order in which it would."""
    return api.get("/morning")


@verb(TASK, show=show_card)
def show(api: Api, options: Options) -> object:
    """Show what was asked, what the agent says, the evidence, and what deserves a look."""
    return api.get(f"/tasks/{options.task}/morning")


@verb(
    TASK,
    arg("--expected", "as “show” gave it; needed to accept tests or tick checks", default="", metavar="FINGERPRINT"),
    show=fields("task_id", "title", "state"),
)
def approve(api: Api, options: Options) -> object:
    """Approve the work. Nothing lands until “agentic morning land”."""
    return api.post(f"/tasks/{options.task}/morning/approve", {"expected": options.expected})


@verb(TASK)
def take_back(api: Api, options: Options) -> None:
    """Take an approval back."""
    api.post(f"/tasks/{options.task}/morning/take-back")


@verb(TASK, arg("note", "what should change", nargs="?", default="", type=text_or_stdin))
def send_back(api: Api, options: Options) -> None:
    """Hand the work back to its agent, with the note and your comments on its lines."""
    api.post(f"/tasks/{options.task}/morning/send-back", {"note": options.note})


@verb(NO_WAIT, show=show_progress)
def land(api: Api, options: Options) -> object:
    """Land all that is approved, and wait. Exits 1 if any of it did not land."""
    return outcomes(api, options, api.post("/morning/land"))
