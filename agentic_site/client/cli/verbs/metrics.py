from agentic_site.client.cli.output import fields, section, table
from agentic_site.client.cli.tree import Options, arg, field, given, task_id, verb
from agentic_site.client.http import Api, Failure, JsonObject

WINDOWS = (
    field("--window-days", "default: 30", type=int, metavar="N"),
    field(
        "--observation-days", "how long a change must stand to count as lasting (default: 14)", type=int, metavar="N"
    ),
)


def share(rate: JsonObject) -> str:
    return "no data" if rate["value"] is None else f"{rate['value']:.0%} ({rate['numerator']}/{rate['denominator']})"


def show_metrics(figures: JsonObject, markdown: bool) -> str:
    rates = table("metric", "value", "baseline", "direction")(
        [each | {"value": share(each)} for each in figures["metrics"]], markdown
    )
    agents = [
        each
        | {name: share(each[name]) for name in ("autonomy_rate", "yield")}
        | {"cost_per_accepted": each["cost_per_accepted"] and f"${each['cost_per_accepted']:.4f}"}
        for each in figures["agents"]
    ]
    compared = table("harness", "model", "autonomy_rate", "yield", "cost_per_accepted", "with_cost")(agents, markdown)
    return (
        rates
        + section("Counts", fields()(figures["counts"], markdown), markdown)
        + section("Agents", compared if agents else "", markdown)
    )


def show_baselines(found: JsonObject | list[JsonObject], markdown: bool) -> str:
    return table("metric", "value", "captured_at", "note")(found if isinstance(found, list) else [found], markdown)


@verb(
    *WINDOWS,
    field("--tolerance", "a difference from the baseline that counts as flat (default: 0.02)", type=float),
    field("--task", type=task_id, dest="task_id", metavar="TASK"),
    field("--change-class"),
    show=show_metrics,
)
def show(api: Api, options: Options) -> object:
    """Show the autonomy rate and the yield, with their direction, and each agent's."""
    return api.get(
        "/metrics", **given(options, "window_days", "observation_days", "tolerance", "task_id", "change_class")
    )


@verb(
    arg("action", choices=("list", "set", "remove"), nargs="?", default="list"),
    arg("metric", "autonomy_rate or yield", nargs="?"),
    arg("value", "a share from 0 to 1", nargs="?", type=float),
    *WINDOWS,
    field("--note"),
    show=show_baselines,
)
def baseline(api: Api, options: Options) -> object:
    """List, set or remove what the metrics are compared with."""
    if options.action != "list" and (not options.metric or (options.value is None) == (options.action == "set")):
        raise Failure("Write “baseline set METRIC VALUE” or “baseline remove METRIC”.")
    if options.action == "set":
        return api.put(
            f"/metrics/baselines/{options.metric}", given(options, "value", "window_days", "observation_days", "note")
        )
    if options.action == "remove":
        api.delete(f"/metrics/baselines/{options.metric}")
    return api.get("/metrics/baselines")
