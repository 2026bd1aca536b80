from agentic_site.client.cli.output import fields, say, section, table
from agentic_site.client.cli.tree import PAGED, TASK, Options, arg, field, given, listed, number, task_id, verb
from agentic_site.client.http import Api, JsonObject

CHANGE = arg("change", "the change's id", type=number)
INTERVENTION = arg("intervention", "the intervention's id, which “change get” shows", type=number)
FIELDS = (
    field("--title"),
    field("--change-class", "feature, bugfix, refactor, chore, docs, test or trivial"),
    field("--external-ref", "a commit or a URL"),
    field("--notes"),
)
NAMES = ("title", "change_class", "external_ref", "notes")


def show_change(change: JsonObject, markdown: bool) -> str:
    facts = fields("id", "task_id", "status", *NAMES, "human_intervened", "harness", "model", "cost", "accepted_at")
    touches = (
        table("id", "created_at", "kind", "note")(change["interventions"], markdown) if change["interventions"] else ""
    )
    return facts(change, markdown) + section("Interventions", touches, markdown)


def move(api: Api, options: Options, status: str) -> object:
    return api.post(f"/changes/{options.change}/status", {"status": status})


@verb(
    arg("--task", type=task_id, dest="task_id", metavar="TASK"),
    arg("--status"),
    arg("--change-class"),
    *PAGED,
    show=table("id", "task_id", "status", "change_class", "human_intervened", "title"),
)
def list_(api: Api, options: Options) -> object:
    """List changes, newest first."""
    return listed(api, options, "/changes", **given(options, "task_id", "status", "change_class"))


@verb(CHANGE, show=show_change)
def get(api: Api, options: Options) -> object:
    """Show a change with its interventions."""
    return api.get(f"/changes/{options.change}")


@verb(
    TASK,
    *FIELDS,
    field("--status", "proposed (the default), verified or accepted"),
    field("--accepted-at", "for one from the past, in ISO 8601", metavar="TIME"),
    arg("--item", "in place of those: a merged pull request", type=number),
    show=show_change,
)
def create(api: Api, options: Options) -> object:
    """Record a change by hand. A landing and your own merged pull request record theirs."""
    if options.item:
        return api.post("/changes/from-pull-request", {"task_id": options.task, "item_id": options.item})
    return api.post("/changes", {"task_id": options.task, **given(options, *NAMES, "status", "accepted_at")})


@verb(CHANGE, *FIELDS, show=show_change)
def update(api: Api, options: Options) -> object:
    """Change the fields that you give."""
    return api.patch(f"/changes/{options.change}", given(options, *NAMES))


@verb(CHANGE, show=show_change)
def verify(api: Api, options: Options) -> object:
    """Mark a change as verified."""
    return move(api, options, "verified")


@verb(CHANGE, show=show_change)
def accept(api: Api, options: Options) -> object:
    """Mark a change as accepted."""
    return move(api, options, "accepted")


@verb(CHANGE, show=show_change)
def reject(api: Api, options: Options) -> object:
    """Mark a change as rejected."""
    return move(api, options, "rejected")


@verb(CHANGE, show=show_change)
def revert(api: Api, options: Options) -> object:
    """Mark a change as reverted. It is “task revert” that makes the commit."""
    return move(api, options, "reverted")


@verb(
    CHANGE,
    field("--kind", "question, correction, manual_fix, rerun, approval or other"),
    field("--note"),
    show=show_change,
)
def intervene(api: Api, options: Options) -> object:
    """Record that you had to touch a change."""
    return api.post(f"/changes/{options.change}/interventions", given(options, "kind", "note"))


@verb(INTERVENTION, show=show_change)
def remove_intervention(api: Api, options: Options) -> object:
    """Take a wrong intervention out of its change and the metrics."""
    return api.delete(f"/interventions/{options.intervention}")


@verb(INTERVENTION, show=show_change)
def restore_intervention(api: Api, options: Options) -> object:
    """Bring back an intervention that was removed."""
    return api.post(f"/interventions/{options.intervention}/restore")


@verb(CHANGE)
def delete(api: Api, options: Options) -> None:
    """Take a change out of the records and the metrics."""
    api.delete(f"/changes/{options.change}")
    say(f"Removed change {options.change}.")
