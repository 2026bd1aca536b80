"""Following an import and printing its report."""

import sys

from agentic_site.client.cli.output import section, table
from agentic_site.client.http import Api, Failure, JsonObject

BAR_WIDTH = 30
STAGES = {"staging": "Reading", "publishing": "Adding", "undoing": "Undoing"}
HEADLINES = {"previewed": "Would import", "done": "Imported", "undone": "Undid the import of"}


def followed(api: Api, record: JsonObject) -> JsonObject:
    """Wait for an import to end, with a progress bar on a terminal."""
    has_bar = sys.stderr.isatty()
    updates = api.watch(f"/imports/{record['id']}")
    try:
        while record["is_unfinished"]:
            if has_bar:
                bar = ("#" * (record["percent"] * BAR_WIDTH // 100)).ljust(BAR_WIDTH, ".")
                print(
                    f"\r{STAGES[record['state']]:8}[{bar}] {record['percent']:3}%", end="", file=sys.stderr, flush=True
                )
            record = next(updates)
    except KeyboardInterrupt:
        raise Failure(f"It goes on in the server; see “agentic imports show {record['id']}”.") from None
    finally:
        if has_bar:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
    if record["error"]:
        raise Failure(record["error"])
    return record


def show_import(record: JsonObject, markdown: bool) -> str:
    if record["state"] not in HEADLINES:
        return record["error"] or f"{STAGES[record['state']]} {record['name']}: {record['percent']}%"
    counts = record["counts"]
    facts = "\n".join(
        f"- {name.replace('_', ' ')}: {count}" for name, count in counts.items() if count or name == "tasks"
    )
    layout = record["layout"]
    text = f"{HEADLINES[record['state']]} {record['name']} ({layout['tool'] or record['tracker']}):\n{facts}"
    if record["dry_run"] and layout["columns"]:
        columns = table("number", "name", "meaning", "written", "read")(layout["columns"], markdown)
        text += section("How the columns were read", columns, markdown)
    if record["dry_run"] and record["sample"]:
        text += section("The first tasks", table("status", "title")(record["sample"], markdown), markdown)
    text += section("Not mapped", "\n".join(f"- {note}" for note in record["notes"]), markdown)
    if record["waiting"]:
        text += f"\n\nNo command of it runs until you accept it. Read them: agentic imports commands {record['id']}"
    if record["state"] == "done" and counts["tasks"]:
        text += f"\n\nTo undo it: agentic imports undo {record['id']}"
    return text


def show_undo(answer: JsonObject, markdown: bool) -> str:
    if "state" in answer:
        return show_import(answer, markdown)
    text = f"Undoing it would delete {answer['deleted_count']} of its tasks, and keep {answer['kept_count']}."
    for key, heading in (("deleted", "Deleted"), ("kept", "Kept, as they were changed since")):
        text += section(heading, table("id", "title")(answer[key], markdown), markdown) if answer[key] else ""
    return text


def show_commands(commands: list[JsonObject], markdown: bool) -> str:
    """Show held commands whole and with their line breaks, since a person judges them by this."""
    return "\n\n".join(
        f"{each['id']}. {each['label']}\n\n    " + each["text"].replace("\n", "\n    ") for each in commands
    )
