"""Parses a shell command into the simple commands that it runs.

A script is *plain* if its words and redirections are all that happens: no variable, substitution, loop or function.
tree-sitter is made for editors, and reads some odd input otherwise than a shell. So each word of a plain script is
also matched whole, and only blanks and operators may stand between them.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

from tasks.lib.text import MAX_TEXT

if TYPE_CHECKING:
    from tree_sitter import Language, Node

LONGEST = 100_000
# A command that is longer may be one whose middle was cut out.
LONGEST_PLAIN = MAX_TEXT // 2
SHELLS = frozenset({"bash", "sh", "zsh", "dash"})
JOINING = frozenset({"program", "list", "pipeline", "subshell", "redirected_statement"})
OPERATORS = frozenset({"&&", "||", "|", "|&", ";", "(", ")"})
WRITING = frozenset({">", ">>", "&>", "&>>"})
PIECE = re.compile(
    r"""(?P<bare>(?:[\w.,:=/@+%~^*?!-]|\{[\w-]*\})++)|\\(?P<escaped>[ -~])|'(?P<single>[^']*+)'"""
    r"""|"(?P<double>(?:[^"$`\\]|\\[^\n]|\$(?=["|)/ ]))*+)\""""
)
# Bash or zsh would expand these, in a way that `Word` does not tell.
EXPANDED = re.compile(r"^[=^]|^~(?!/|$)|[=:]~|\*\*")
# How agents pass a commit message. An old bash would trip over a quote or a stray bracket in it.
MESSAGE = re.compile(r""""\$\(cat <<'EOF'\n(?P<text>(?:(?!EOF)[^()'"`$\\#]|\([\w ./,-]*\))*?)\nEOF\n *\)\"""")
BLANKS = re.compile(rb"(?:[ \t]++(?:\\\n)?)*+")
BLANK_LINES = re.compile(rb"(?:[ \t\n]++(?:\\\n)?)*+")


@dataclass(frozen=True)
class Word:
    text: str
    # The shell replaces it by the names of the files that match.
    is_glob: bool = False
    starts_at_home: bool = False


@dataclass
class Script:
    # Each starts with the variables that it sets. Those of a script that is not plain are only a best guess.
    commands: list[list[Word]] = field(default_factory=list)
    reads: list[Word] = field(default_factory=list)
    writes: list[Word] = field(default_factory=list)
    is_plain: bool = True
    # The rest runs after the first command, and in its shell.
    first_leads: bool = False


def parse(command: str) -> Script:
    from tree_sitter import Parser  # noqa: PLC0415 - only a worker that is asked about a command needs it

    source = command[:LONGEST].encode(errors="replace")
    root = Parser(_bash()).parse(source).root_node
    script = Script(is_plain=not root.has_error and source.decode() == command and "\0" not in command)
    script.is_plain &= len(command) <= LONGEST_PLAIN
    tokens: list[tuple[Node, bool]] = []
    pending = [root]
    while pending:
        if (node := pending.pop()).type == "command":
            tokens += _read_command(node, script)
        elif node.type == "file_redirect":
            tokens += _read_redirection(node, script)
        elif node.type in OPERATORS or node.type == "comment":
            tokens.append((node, False))
        else:
            script.is_plain &= node.type in JOINING
            pending += reversed(node.children)
    script.is_plain &= bool(script.commands) and _is_all_of(source, tokens)
    operators = (node.type for node, _goes_on in tokens if node.type in OPERATORS)
    script.first_leads = next(operators, ";") in ("&&", ";")
    if not script.is_plain:
        script.commands = [[_guess(each) for each in _words_of(node)] for node in _commands_below(root)]
    return script


@cache
def _bash() -> "Language":
    import tree_sitter_bash  # noqa: PLC0415 - as in `parse`
    from tree_sitter import Language  # noqa: PLC0415

    return Language(tree_sitter_bash.language())


def _read_command(node: "Node", script: Script) -> list[tuple["Node", bool]]:
    """Add a simple command. Return its tokens, each with whether it must be on the line of the one before."""
    texts = [_text_of(each) for each in node.children]
    if texts[:1] == ["echo"]:  # An exit code is only a number.
        texts = [each.replace("$?", "0") for each in texts]
    words = [word for text in texts if (word := _word(text))]
    script.is_plain &= len(words) == len(texts)
    script.commands.append(words)
    return [(each, index > 0) for index, each in enumerate(node.children)]


def _read_redirection(node: "Node", script: Script) -> list[tuple["Node", bool]]:
    parts = [each for each in node.children if each.type != "file_descriptor"]
    word = _word(_text_of(parts[1])) if len(parts) == 2 else None
    is_whole = re.fullmatch(r"[012]?[<>&]+ *\S.*", _text_of(node))
    if not word or not is_whole or word.is_glob or word.text.startswith("!"):
        script.is_plain = False
    elif parts[0].type in WRITING:
        script.writes += [word] * (word.text != "/dev/null")
    elif parts[0].type == "<":
        script.reads += [word] * (word.text != "/dev/null")
    else:
        script.is_plain &= parts[0].type == ">&" and word.text in ("1", "2")
    return [(node, True)]


def _is_all_of(source: bytes, tokens: list[tuple["Node", bool]]) -> bool:
    """Return whether the tokens are the whole source, and a shell would part them in the same places."""
    end, last = 0, ";"
    for node, goes_on in tokens:
        gap = source[end : node.start_byte]
        is_parted = gap or last in OPERATORS or node.type in OPERATORS or _text_of(node).startswith(("<", ">"))
        is_new_line = b"\n" in gap.replace(b"\\\n", b"")
        starts_well = goes_on or is_new_line or last in OPERATORS or node.type in (*OPERATORS, "comment")
        if not is_parted or not starts_well or not (BLANKS if goes_on else BLANK_LINES).fullmatch(gap):
            return False
        if is_new_line and node.type in OPERATORS - {"(", ")"}:
            return False
        if node.type == "(" and (last == "(" or not (is_new_line or last in OPERATORS)):
            return False
        end, last = node.end_byte, node.type
    return bool(BLANK_LINES.fullmatch(source[end:]))


def _word(text: str) -> Word | None:
    """Return a word without its quoting, or None if the shell would do more to it than match files."""
    if message := MESSAGE.fullmatch(text):
        return Word(message["text"].rstrip("\n"))
    pieces, end = [], 0
    while piece := PIECE.match(text, end):
        pieces.append(piece)
        end = piece.end()
    bare = "".join(each["bare"] or "'" for each in pieces)
    if not pieces or end < len(text) or EXPANDED.search(bare):
        return None
    values = (
        re.sub(r'\\([$`"\\])', r"\1", each["double"]) if each["double"] else "".join(filter(None, each.groups()))
        for each in pieces
    )
    return Word("".join(values), "*" in bare or "?" in bare, bare.startswith("~"))


def _guess(node: "Node") -> Word:
    return _word(text := _text_of(node).strip()) or Word(re.sub(r"""["'\\]""", "", text))


def _words_of(command: "Node") -> list["Node"]:
    return [each for each in command.children if not each.type.endswith("redirect")]


def _commands_below(root: "Node") -> Iterator["Node"]:
    pending = [root]
    while pending:
        if (node := pending.pop()).type == "command":
            yield node
        pending += reversed(node.children)


def _text_of(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")
