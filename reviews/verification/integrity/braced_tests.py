"""Tells whether a change only adds to a test file in a language with braces, such as JavaScript, Go or Rust.

The file is read as nested lists of statements, so its layout and its comments do not count.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, String

from reviews.diffs.file_names import LEFT_OUT

LEXERS = {
    **dict.fromkeys(("js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"), "typescript"),
    **dict.fromkeys(("c", "h", "cc", "cpp", "hpp"), "cpp"),
    "go": "go",
    "rs": "rust",
    "java": "java",
    "kt": "kotlin",
    "cs": "csharp",
    "swift": "swift",
    "dart": "dart",
}
SUITE, TEST, HELPER = "suite", "test", "helper"
# Each pattern is for a statement's tokens with a space after each. A string is `"`, and brackets have no content.
MARKS = r"(?:# \[\] |@ ?\w+ (?:\(\) )?)*(?:(?:pub|public|private|export|default|async|await|static|final|\(\)) )*"
MODIFIERS = r"(\. (each|for|concurrent|sequential|serial|skip|skipIf|runIf|if|only|todo|fail\w+) )*"
IS_SUITE = re.compile(rf"{MARKS}((test \. )?describe|context|suite|mod|class|namespace) ")
IS_TEST = re.compile(
    rf"{MARKS}((\w+ \. )?(test|it|specify|Run) {MODIFIERS}(\(\)|\")|func (\(\) )?(Test|Fuzz)|TEST\w* |(fn|void|fun) )"
)
ASSERTS = re.compile(
    r"(await )?((t \. )?(assert|expect|require \.|ASSERT|EXPECT|TEST_ASSERT|RUN_TEST|console \. log)"
    r"|t \. (?!Skip|skip|todo|mock|end|plan|before|after)\w+ \(\))"
)
DECLARES = re.compile(
    rf"{MARKS}(?:const|let|var|function|func|fn|class|type|interface|struct|enum|mod) (?:mut |\* )?(\w+)"
    r"|(\w+) : = |(?!else |func )\w+ (?:\w+ |\* )*(\w+) \(\) \{\} $|static (\w+) : "
)
IMPORTS = re.compile(r"(pub )?(import|use|using|# include) |(const|let|var) \S+ = require \(\) (\. \w+ )*$")
IS_TABLE = re.compile(r"for |\[\] \. forEach |.*\. each |((const|let|var) )?\w*([cC]ases|[tT]ests|[tT]able|tt|tcs)\w* ")
# For the tokens with the brackets' content.
WEAKENS = re.compile(
    r"\b(describe|it|test|suite|context)( \. \w+)* \. (only|skip|todo|failing|fails|fixme) |\b[xf](it|describe"
    r"|test) \( \""
    r"|\" , \{ [^{}]*\b(skip|only|todo) : (true|\")|# \[ ignore |@ ?(Disabled|Ignore) |\b(process"
    r"|os) \. [eE]xit \( (0 )?\)"
    r"|\bfunc (TestMain|init) \("
)
SKIPS = re.compile(r"\b(t|this|ctx|context) \. ([sS]kip\w*|todo) |\b(skip|only|todo) : true")
PATCHES = re.compile(r"(?!module |exports |process \. env )\w+ (\(\) )?(\. \w+ )+= ")
GOES_ON_AFTER, GOES_ON_BEFORE = frozenset("=+-*/&|?:.<!"), frozenset({*".?:&|+=*", "else", "catch", "finally"})


@dataclass
class Statement:
    """A statement, or an item of a list."""

    parts: list["str | Brackets"] = field(default_factory=list)

    @cached_property
    def tokens(self) -> tuple[str, ...]:
        return tuple(token for part in self.parts for token in ([part] if isinstance(part, str) else part.tokens()))

    @cached_property
    def outline(self) -> str:
        return "".join(f"{_blanked(part) if isinstance(part, str) else part.pair} " for part in self.parts)

    @cached_property
    def code(self) -> str:
        return "".join(f"{_blanked(token)} " for token in self.tokens)

    @property
    def names(self) -> set[str]:
        return {token for token in self.tokens if token.isidentifier()}

    @property
    def declared(self) -> str:
        return "".join(filter(None, match.groups())) if (match := DECLARES.match(self.outline)) else ""


@dataclass
class Brackets:
    pair: str
    statements: list[Statement] = field(default_factory=lambda: [Statement()])

    def tokens(self) -> Iterator[str]:
        yield self.pair[0]
        for place, statement in enumerate(self.statements):
            yield from [","] * bool(place)
            yield from statement.tokens
        yield self.pair[1]


def only_adds(suffix: str, old: str, new: str) -> bool:
    return _has_grown(_parsed(suffix, old), _parsed(suffix, new), SUITE)


def only_adds_inline(old: str, new: str) -> bool:
    """Return whether Rust source only adds to the items in it that are marked for tests."""
    before, after = (
        [each for each in _parsed("rs", text) if re.match(r"(# !? ?\[ [^]]*\] )*# !? ?\[ [^]]*\btest\b", each.code)]
        for text in (old, new)
    )
    return _has_grown(before, after, SUITE)


def is_harmless(suffix: str, new: str) -> bool:
    """Return whether a new file of tests leaves the other tests alone, and does not skip its own."""
    return not any(WEAKENS.search(each.code) or PATCHES.match(each.outline) for each in _parsed(suffix, new))


def _has_grown(old: list[Statement], new: list[Statement], place: str, is_table: bool = False) -> bool:
    """Return whether `new` has all of `old` in its order, and nothing more that could change what that does."""
    imports = [[each for each in side if IMPORTS.match(each.outline)] for side in (old, new)]
    old, new = ([each for each in side if not IMPORTS.match(each.outline)] for side in (old, new))
    if not _keeps_imports(imports[0], imports[1], used={name for each in old for name in _borrowed(each)}):
        return False
    taken, kept = (
        {each.declared for each in old} | {name for each in (*imports[0], *old) for name in _borrowed(each)},
        0,
    )
    for each in new:
        if kept < len(old) and _is_grown(old[kept], each, place, is_table):
            kept += 1
        elif not _may_add(each, place, taken, is_table, is_last=kept == len(old)):
            return False
    return kept == len(old)


def _is_grown(old: Statement, new: Statement, place: str, is_table: bool) -> bool:
    if old.tokens == new.tokens:
        return True
    if old.outline != new.outline or (ASSERTS.match(old.outline) and not IS_TEST.match(old.outline)):
        return False
    place = SUITE if IS_SUITE.match(old.outline) else TEST if IS_TEST.match(old.outline) else place
    is_wrapper = re.match(r"for |(async )?(function )?(\(\)|\w+) (= > )?\{\} $|.*\. forEach ", old.outline)
    if place == SUITE and not IS_SUITE.match(old.outline) and not is_wrapper:
        place = HELPER
    has_table = IS_TABLE.match(old.outline) or (
        place == HELPER and re.match(r"(const|let|var) \w+ [^(]*$", old.outline)
    )
    has_table = None if LEFT_OUT.search(old.declared) else has_table
    for index, (one, other) in enumerate(zip(old.parts, new.parts, strict=True)):
        if isinstance(one, str) or isinstance(other, str):
            is_kept = one == other
        elif one.pair == "()":
            is_rows = bool(has_table) or is_table
            is_kept = len(one.statements) == len(other.statements) and all(
                _is_grown(*pair, place, is_rows and _is_list(pair[0]))
                for pair in zip(one.statements, other.statements, strict=False)
            )
        else:
            is_body = old.outline.startswith("for ") and index == len(old.parts) - 1
            is_rows = (bool(has_table) and not is_body) or (is_table and _is_list(old))
            is_kept = (one.pair == "{}" or is_rows) and _has_grown(one.statements, other.statements, place, is_rows)
            is_kept = is_kept or [*one.tokens()] == [*other.tokens()]
        if not is_kept:
            return False
    return True


def _is_list(statement: Statement) -> bool:
    return statement.outline.removesuffix("as const ").endswith("[] ")


def _may_add(statement: Statement, place: str, taken: set[str], is_table: bool, is_last: bool) -> bool:
    outline = statement.outline
    if WEAKENS.search(statement.code) or (statement.declared and statement.declared in taken):
        return False
    if place != HELPER and (IS_TEST.match(outline) or IS_SUITE.match(outline)):
        return True
    if SKIPS.search(statement.code) or (PATCHES.match(outline) and not (place == TEST and is_last)):
        return False
    if is_table or statement.declared or ASSERTS.match(outline):
        return True
    is_apart = re.match(r"for |.*\. forEach |impl |func \(\) |\w+ ! |\{\} $", outline) and not re.search(
        r"\b(before|after)", statement.code
    )
    return is_last if place == TEST else place == SUITE and bool(is_apart)


def _keeps_imports(old: list[Statement], new: list[Statement], used: set[str]) -> bool:
    """Return whether the imports only gain names, and none that the old code had from elsewhere."""

    def words(statement: Statement) -> set[str]:
        return {each for each in statement.tokens if each.isidentifier() or each.startswith('"')}

    before, after = [words(each) for each in old], [words(each) for each in new]
    known = set[str]().union(*before)
    for statement, each in zip(new, after, strict=True):
        is_for_its_effect = re.fullmatch(r'import "\.[^ ]*', " ".join(statement.tokens))
        is_renaming = "as" in each or statement.tokens[0] != "use"
        source = max((one for one in before if one <= each), key=len, default=set())
        brought = {name for name in each - source if name.isidentifier()} - {
            "import",
            "from",
            "const",
            "require",
            "type",
            "as",
        }
        if (not source and is_for_its_effect) or (is_renaming and brought & (used - known)):
            return False
    return all(any(one <= other for other in after) for one in before)


def _borrowed(statement: Statement) -> set[str]:
    """Return the names that a statement uses and does not declare."""
    used = set(re.findall(r"(?<!\. )\b([A-Za-z_]\w*) (?!: )", statement.code))
    own = re.findall(r"\b(?:const|let|var) (?:mut )?(\w+)|(\w+) : = ", statement.code)
    return used if IMPORTS.match(statement.outline) else used - {one or other for one, other in own}


def _parsed(suffix: str, text: str) -> list[Statement]:
    stack, has_ended_line = [Brackets("{}")], False

    def close() -> None:
        stack[-1].statements = [each for each in stack[-1].statements if each.parts]

    for token in _tokens(suffix, text):
        statements = stack[-1].statements
        parts = statements[-1].parts
        if token == "\n":
            has_ended_line = True
            continue
        if token in ";," or (has_ended_line and parts and stack[-1].pair == "{}" and not _goes_on(parts, token)):
            statements.append(Statement())
        has_ended_line = False
        if token in ("(", "[", "{"):
            stack.append(Brackets({"(": "()", "[": "[]", "{": "{}"}[token]))
            statements[-1].parts.append(stack[-1])
        elif token in (")", "]", "}") and len(stack) > 1:
            close()
            stack.pop()
        elif token not in ";,":
            statements[-1].parts.append(token)
    close()
    return stack[0].statements


def _goes_on(parts: list["str | Brackets"], token: str) -> bool:
    """Return whether a statement goes on in the next line, which starts with `token`."""
    last = [each if isinstance(each, str) else each.pair for each in parts[-3:]]
    if token == "{":
        return last[-1] != "{}"
    is_mark = last[-2:] == ["#", "[]"] or (parts[0] == "@" and "{}" not in last)
    return (
        is_mark
        or (last[-1] in GOES_ON_AFTER and last[-2:] not in (["+", "+"], ["-", "-"]))
        or last[-2:] == ["=", ">"]
        or token in GOES_ON_BEFORE
    )


def _tokens(suffix: str, text: str) -> Iterator[str]:
    """Yield words, single marks and line ends. A string is one token that starts with `"`, whatever its quotes."""
    string = ""
    for kind, value in get_lexer_by_name(LEXERS[suffix]).get_tokens(text):
        if kind in String and kind not in String.Doc:
            string += value
            continue
        if string:
            yield '"' + string.strip("'\"`")
            string = ""
        is_code = (
            kind in Comment.Preproc or kind in Comment.PreprocFile or re.match(r"// ?(go:|\+build|Output:)", value)
        )
        if (kind in Comment and not is_code) or kind in String.Doc:
            yield from ["\n"] * ("\n" in value)
        else:
            yield from re.findall(r"\w+|\S|\n", value)


def _blanked(token: str) -> str:
    return '"' if token.startswith('"') else token
