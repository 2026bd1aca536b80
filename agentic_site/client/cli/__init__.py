"""The `agentic` command. Client verbs import only the standard library, so they start at once."""

import argparse
import os
import sys
from importlib import import_module

from agentic_site.client.cli.output import say
from agentic_site.client.cli.tree import Parser, Verb
from agentic_site.client.http import Api, Failure

# Each resource has a module in `verbs`, which is loaded only when the command names it.
RESOURCES = {
    "do": "Make a task, its worktree and its first run from one prompt",
    "task": "Create, change and read tasks",
    "check": "A task's criteria, deliverables and fixes",
    "comment": "A task's comments",
    "metadata": "A task's free keys and values",
    "tag": "The tags in use",
    "person": "The people whom tasks involve",
    "stack": "The focus stack",
    "graph": "The dependency graph",
    "history": "Snapshots of the tasks, and going back to one",
    "import": "Import tasks from another tracker, a checklist, a CSV file or an export",
    "imports": "Earlier imports: their reports, their commands, and undoing one",
    "export": "Export everything as JSON, or the tasks as Markdown, CSV or one file each",
    "backup": "Save the data folder as one file",
    "restore": "Go back to a backup",
    "database": "Move from SQLite to PostgreSQL",
    "search": "Search tasks, items, comments and transcripts",
    "inbox": "What needs you",
    "item": "Threads, issues, documents, pages, files and notes",
    "link": "A task's items",
    "issue": "A repository's issues on GitHub",
    "research": "Research a topic on the web",
    "docs": "Fetch a library's documentation",
    "context": "A task's summary and next steps",
    "run": "Prompt an agent and follow it",
    "prompt": "One-click prompts",
    "chat": "Conversations that belong to no task",
    "session": "A task's agent sessions, and how to reopen them",
    "monitor": "Every coding agent's sessions on this machine",
    "handoff": "Continue a session with another agent",
    "usage": "Tokens and cost",
    "gate": "Answer what agents ask",
    "ask": "Ask the person, and print the answer",
    "workflow": "Steps that take a task from start to finish",
    "autopilot": "Work through the ready tasks unattended",
    "morning": "Review all the work that waits to land, and land what you approve",
    "plan": "From a goal to tasks; by itself with a goal, it creates one",
    "ext": "Extensions, which add tools and workflows",
    "review": "Comments on a task's diff, and the queue of pull requests",
    "feedback": "Analysed comments of your pull requests' reviewers",
    "verification": "Runs of a task's check commands",
    "landing": "Landings, reverts and pushes to pull requests",
    "change": "Units of finished work, which the metrics count",
    "metrics": "Autonomy rate, yield and cost",
    "worktree": "A task's git worktrees",
    "file": "List, search and read the files of a task's worktree",
    "checkpoint": "Saved states of a worktree",
    "process": "Setups, checks and other commands, with their logs",
    "terminal": "Open a terminal in the browser",
    "batch": "Run an agent's own program once",
    "dev": "A worktree's dev server",
    "template": "The commands of terminals, batch runs and relays",
    "schedule": "Commands, prompts and workflows that start by the clock",
    "repository": "The git repositories that tasks work on",
    "group": "Named sets of repositories",
    "harness": "The coding agents",
    "rule": "Which of an agent's commands pass unasked, and which never do",
    "host": "The machines that run agents",
    "settings": "Stored overrides of the configuration",
    "operation": "The log of requests that changed something",
    "device": "The browsers that are signed in",
    "token": "The owner's token",
    "notification": "What was sent to you, and where",
    "theme": "The colours of the pages",
    "lazy": "Tasks, runs, workflows and gates on one screen",
    "update": "Say what is newer, and upgrade Agentic or an agent",
    "service": "Run the app or a worker under systemd or launchd",
}


def configure(parser: argparse.ArgumentParser, arguments: list[str] | None = None) -> None:
    """Add the commands to the parser. Given the `arguments` to parse, add only the part that they name."""
    named = [word for word in (arguments or [])[:1] if word in RESOURCES]
    Verb.add_common_options(parser)
    commands = parser.add_subparsers(metavar="COMMAND", required=True, parser_class=Parser)
    for name in named or RESOURCES:
        verbs = Verb.in_module(import_module(f"{__name__}.verbs.{name}"))
        if [verb.name for verb in verbs] == [name]:  # A command with no verbs under it.
            verbs[0].add_to(commands)
            continue
        resource = commands.add_parser(name, help=RESOURCES[name], description=RESOURCES[name])
        siblings = resource.add_subparsers(metavar="VERB", required=name != "inbox")
        if name == "inbox":  # By itself it lists.
            Verb.add_common_options(resource)
            resource.set_defaults(verb=verbs[0])
        for verb in [verb for verb in verbs if named and verb.name in (arguments or [])[1:2]] or verbs:
            verb.add_to(siblings)
    for verb in [] if named else Verb.in_module(import_module(f"{__name__}.verbs.server")):
        verb.add_to(commands)


def whole_parser(arguments: list[str] | None = None) -> argparse.ArgumentParser:
    parser = Parser(prog="agentic", description="Track tasks and hand them to coding agents.")
    configure(parser, arguments)
    return parser


def with_implied_verb(arguments: list[str]) -> list[str]:
    """Read `agentic plan "a goal"` as `agentic plan create "a goal"`."""
    if arguments[:1] != ["plan"] or not arguments[1:]:
        return arguments
    verbs = [verb.name for verb in Verb.in_module(import_module(f"{__name__}.verbs.plan"))]
    # A single word before an id is a mistyped verb, not a goal.
    is_verb = arguments[1].isalpha() and "".join(arguments[2:3]).removeprefix("#").isdecimal()
    return arguments if is_verb or arguments[1] in ("-h", "--help", *verbs) else ["plan", "create", *arguments[1:]]


def run(options: argparse.Namespace) -> int:
    try:
        options.verb.perform(Api(getattr(options, "api_url", None)), options)
        sys.stdout.flush()
    except Failure as failure:
        say(str(failure))
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments == ["--version"]:
        print(import_module("importlib.metadata").version("agentic"))
        return 0
    arguments = with_implied_verb(arguments)
    return run(whole_parser(arguments).parse_args(arguments or ["--help"]))


def server_main() -> int:
    """Run `agentic-server`, which has the same commands, and serves if none is given."""
    arguments = sys.argv[1:]
    has_verb = arguments and (not arguments[0].startswith("-") or arguments[0] in ("-h", "--help"))
    return main(arguments if has_verb else ["serve", *arguments])
