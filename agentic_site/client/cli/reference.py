"""The examples in `--help`, and docs/cli-reference.md, which `make reference` writes from the parser."""

import argparse
from collections.abc import Iterator
from pathlib import Path

COMMON = ("help", "format", "api_url")
HEAD = """# Command reference

`make reference` writes this from the parser. [Command line](cli.md) has what all commands share.
"""


def examples_of(parser: argparse.ArgumentParser) -> list[str]:
    """Return a command's examples. A command with verbs under it gets some of theirs."""
    words = parser.prog.split()[parser.prog.split().index("agentic") + 1 :]
    lines = Path(__file__).with_name("examples.txt").read_text("utf-8").splitlines()
    return [f"agentic {line}" for line in lines if line.split()[: len(words)] == words][:6]


def commands_in(parser: argparse.ArgumentParser) -> Iterator[argparse.ArgumentParser]:
    groups = [each for each in parser._actions if isinstance(each, argparse._SubParsersAction)]
    yield from (command for group in groups for each in group.choices.values() for command in commands_in(each))
    if not groups:
        yield parser


def as_markdown(parser: argparse.ArgumentParser) -> str:
    parts = [HEAD]
    for command in commands_in(parser):
        options = "".join(_line(each) for each in command._actions if each.dest not in COMMON)
        examples = "\n".join(examples_of(command))
        parts += [
            f"## {command.prog}\n",
            f"{command.description}\n",
            *filter(None, [options]),
            f"```sh\n{examples}\n```\n",
        ]
    return "\n".join(parts)


def _line(action: argparse.Action) -> str:
    value = (
        "|".join(action.choices)
        if action.choices and action.type is not int
        else str(action.metavar or action.dest).upper()
    )
    name = " ".join([", ".join(action.option_strings), value * (action.nargs != 0)]).strip()
    name = {"?": "[{}]", "*": "[{}…]", "+": "{}…"}.get(str(action.nargs), "{}").format(name)
    about = "; ".join(filter(None, ["required" * (action.required and bool(action.option_strings)), action.help]))
    return f"- `{name}`{': ' * bool(about)}{about.replace('%%', '%')}\n"


if __name__ == "__main__":
    from agentic_site.client.cli import whole_parser

    print(as_markdown(whole_parser()), end="")
