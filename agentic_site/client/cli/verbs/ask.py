from agentic_site.client.cli.lookups import task_here
from agentic_site.client.cli.output import say
from agentic_site.client.cli.procedures import NO_WAIT
from agentic_site.client.cli.tree import Options, arg, task_id, text_or_stdin, verb
from agentic_site.client.http import Api, Failure


@verb(
    arg("question", "- reads it from standard input", type=text_or_stdin),
    arg("--option", "an answer to offer; repeat it", action="append", default=[], metavar="TEXT"),
    arg("--task", "what it is about (default: the task that you are working on)", type=task_id),
    NO_WAIT,
    show=lambda asked, markdown: asked["answer"] or f"It waits at gate {asked['id']}.",
)
def ask(api: Api, options: Options) -> object:
    """Ask the person, and print the answer. It is for agents and scripts."""
    task = options.task or task_here(api)
    asked = api.post("/questions", {"question": options.question, "options": options.option, "task_id": task})
    if not options.no_wait:
        say(f"Waiting for the answer to gate {asked['id']}.")
        asked = next(each for each in api.watch(f"/questions/{asked['id']}") if each["state"] != "open")
    if asked["state"] == "withdrawn":
        raise Failure("The question was withdrawn.", asked)
    return asked
