from agentic_site.client.cli.output import section, table
from agentic_site.client.cli.prompts import cost_of
from agentic_site.client.cli.tree import Options, arg, count, task_id, verb
from agentic_site.client.http import Api, JsonObject

TOKENS = ("input_tokens", "cached_tokens", "output_tokens")


def in_words(usage: JsonObject) -> JsonObject:
    unknown = {name: "unknown" for name in TOKENS if usage[name] is None}
    return {**usage, **unknown, "cost": cost_of(usage["cost"], usage["runs_without_cost"], usage["runs_with_estimate"])}


def show_report(report: JsonObject, markdown: bool) -> str:
    def rows(found: list[JsonObject], *names: str) -> str:
        return table(*names, "runs", *TOKENS, "cost")([in_words(each) for each in found], markdown) if found else ""

    tasks = [each | {"title": each["title"] or f"(no task: {each['kind']})"} for each in report["tasks"]]
    by_day, by_task = rows(report["days"], "day"), rows(tasks, "task_id", "title")
    return rows([report["total"]]) + section("By day", by_day, markdown) + section("By task", by_task, markdown)


@verb(
    arg("--days", "default: 30", type=count, default=30),
    arg("--task", "only this task's", type=task_id),
    show=show_report,
)
def show(api: Api, options: Options) -> object:
    """Show tokens and cost: in all, by day and by task."""
    return api.get("/usage", days=options.days, task_id=options.task)
