from agentic_site.client.cli.output import fields, section, table
from agentic_site.client.cli.tree import PAGED, Options, arg, given, listed, number, task_id, text_or_stdin, verb
from agentic_site.client.http import Api, JsonObject

GATE = arg("gate", "the gate's id", type=number)
NOTE = arg(
    "--note",
    "why, or the answer to a question; it becomes a comment, which the agent reads",
    default="",
    type=text_or_stdin,
)
show_answer = fields("id", "title", "state")


def show_gate(gate: JsonObject, markdown: bool) -> str:
    detail = gate["detail"]
    text = fields("id", "task_id", "kind", "title", "state")(gate, markdown)
    for name in ("reason", "command", "input", "plan"):
        text += section(name.title(), detail.get(name, ""), markdown)
    about = {each["label"]: each["description"] for each in detail.get("field", {}).get("choices", [])}
    options = [f"{each}: {about[each]}" if about.get(each) else each for each in detail.get("options", [])]
    text += section("Options", "\n".join(options), markdown)
    unticked = [f"{each['id']}: {each['text']}" for each in detail.get("unticked", [])]
    text += section("Not ticked", "\n".join(unticked), markdown)
    text += section("Rules on offer", "\n".join(f"{each} …" for each in detail.get("rules", [])), markdown)
    return text + "".join(f"\n\n{diff['path']}\n{diff['patch']}" for diff in detail.get("diffs", []))


@verb(arg("--task", "only this task's", type=task_id), *PAGED, show=table("id", "task_id", "kind", "title"))
def list_(api: Api, options: Options) -> object:
    """List the open gates."""
    return listed(api, options, "/gates", task_id=options.task)


@verb(GATE, show=show_gate)
def get(api: Api, options: Options) -> object:
    """Show a gate with its whole command or diff."""
    return api.get(f"/gates/{options.gate}")


@verb(
    GATE,
    arg("--remember", "allow the same for the session, or a sandbox's for its repository or task", action="store_true"),
    arg("--tick", "a check to tick first; repeat it", action="append", default=[], type=number, metavar="CHECK"),
    NOTE,
    show=show_answer,
)
def approve(api: Api, options: Options) -> object:
    """Say yes."""
    return api.post(f"/gates/{options.gate}/approve", given(options, "remember", "note", "tick"))


@verb(GATE, show=show_answer)
def always(api: Api, options: Options) -> object:
    """Say yes, and add the rules that the gate offers to its repository."""
    return api.post(f"/gates/{options.gate}/always")


@verb(GATE, NOTE, show=show_answer)
def reject(api: Api, options: Options) -> object:
    """Say no."""
    return api.post(f"/gates/{options.gate}/reject", {"note": options.note})
