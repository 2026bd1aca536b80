"""Recognises the `agentic` commands that a workflow's step needs. A run's token bounds what they can do."""

from agents.acp import shell

MCP_NAME = "agentic"
TRANSIT = ("workflow", "transit")
# Each with its options. No other is let by, since `--api-url` would send the token elsewhere.
VERBS: dict[tuple[str, ...], tuple[str, ...]] = {
    TRANSIT: ("--note",),
    ("workflow", "status"): (),
    ("task", "get"): (),
    ("task", "diff"): ("--patch",),
    ("check", "list"): (),
    ("check", "tick"): ("--evidence",),
    ("comment", "list"): (),
    ("comment", "add"): (),
}
SHELLS = {f"{folder}{name}" for folder in ("", "/bin/", "/usr/bin/") for name in ("bash", "sh", "zsh")}


def own_verb(command: str) -> tuple[str, ...]:
    """Return the verb if the command is one of `VERBS` and nothing more, and else an empty tuple."""
    script = shell.parse(command)
    if not script.is_plain or len(script.commands) > 1 or script.reads or script.writes:
        return ()
    if any(each.is_glob for each in script.commands[0]):
        return ()
    words = [each.text for each in script.commands[0]]
    if len(words) == 3 and words[0] in SHELLS and words[1] in ("-c", "-lc"):  # As Codex wraps it.
        return own_verb(words[2])
    verb = tuple(words[1:3])
    if words[:1] != ["agentic"] or verb not in VERBS:
        return ()
    options = {word.partition("=")[0] for word in words[3:] if word.startswith("-") and not word.startswith("- ")}
    return verb if options <= {*VERBS[verb], "--format"} else ()
