from agentic_site.client.cli.output import section, table, write
from agentic_site.client.cli.tree import Options, arg, count, task_id, verb
from agentic_site.client.http import Api, Failure, JsonObject


def show_graph(result: JsonObject | list[JsonObject], markdown: bool) -> str:
    if isinstance(result, list):
        return table("step", "id", "status", "title")(result, markdown)
    if "valid" in result:
        lines = [f"{kind}: {each}" for kind in ("error", "warning") for each in result[f"{kind}s"]]
        return "\n".join(lines) or "The graph is sound."
    nodes = table("id", "status", "title")(result["nodes"], markdown)
    return nodes + section("Links", table("before_id", "after_id", "reason")(result["edges"], markdown), markdown)


@verb(
    arg(
        "view",
        "what to show (default: the nodes and edges)",
        nargs="?",
        choices=("validate", "order", "critical-path", "mermaid"),
    ),
    arg("--task", "only the tasks near this one", type=task_id),
    arg("--depth", "how many links away (default: 2)", type=count),
    show=show_graph,
)
def graph(api: Api, options: Options) -> object:
    """Show or check the dependency graph.

    order lists the linked tasks so that each follows its blockers; critical-path is their longest chain.
    """
    result = api.get(f"/graph/{options.view}" if options.view else "/graph", task_id=options.task, depth=options.depth)
    if options.view == "mermaid":  # Mermaid is a format already, so a pipe gets it and not JSON.
        write(f"```mermaid\n{result['mermaid']}\n```\n" if options.format == "md" else f"{result['mermaid']}\n")
        return None
    if options.view == "validate" and not result["valid"]:
        raise Failure("The graph has errors.", result)
    return result
