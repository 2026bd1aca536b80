"""Tells whether a change to a Python test file only adds to it. Layout, comments and docstrings do not count."""

import ast
import re
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from reviews.diffs.file_names import LEFT_OUT

Node = TypeVar("Node", bound=ast.AST)
Function = ast.FunctionDef | ast.AsyncFunctionDef
# A runner calls or reads these by name, for tests that are there already.
SPECIAL = re.compile(
    r"pytest_\w+|pytestmark|collect_ignore\w*|load_tests|(set_?up|tear_?down|async(SetUp|TearDown))(_?(module|class|function|method|testdata))?"
    r"|__(?!all__)\w+__",
    re.IGNORECASE,
)
# Methods of unittest's TestCase.
INHERITED = re.compile(r"run|debug|fail\w*|subTest|skipTest|_\w*[A-Z]\w*|assert([A-Z]\w*)")
SKIPS = re.compile(r"\b(skip|xfail|skipTest|SkipTest|expectedFailure|skipif\(True|skipIf\(True)\b")
ENDS_EARLY = re.compile(r"\b(skip\w*|SkipTest|importorskip|xfail|_?exit|yield)\b")
ASSERTS = re.compile(r"assert\b|(\w+\.)*assert_?\w+\(|with (pytest\.(raises|warns)|self\.assert\w+)\(")
PATCHES = re.compile(
    r"(setattr|delattr|exec|atexit\.register|(os\._|sys\.|pytest\.)?exit|sys\.modules\.\w+)\(|.*\bpatch\b.*\.start\(\)"
)


def only_adds(old: str, new: str) -> bool:
    """Return whether `new` only adds to `old`. A text that Python cannot read raises SyntaxError or ValueError."""
    before, after = _parsed(old), _parsed(new)
    return _Comparison(before).has_grown(before.body, after.body)


def is_harmless(new: str) -> bool:
    """Return whether a new file of tests leaves the other tests alone, and does not skip its own."""
    return not any(_patches(each) or _is_skipped(each) for each in _parsed(new).body)


class _Comparison:
    def __init__(self, module: ast.Module) -> None:
        nodes = list(ast.walk(module))
        names = [each for each in nodes if isinstance(each, ast.Name)]
        stored = {each.id for each in names if not isinstance(each.ctx, ast.Load)}
        functions = [each for each in nodes if isinstance(each, Function)]
        local = stored | {each.arg for each in nodes if isinstance(each, ast.arg)}
        asking = [each for each in functions if each.name.startswith("test") or each.decorator_list]
        # What the old code gets from outside: built-ins, star imports and fixtures.
        self.borrowed = {each.id for each in names} - local | {arg.arg for each in asking for arg in each.args.args}
        self.attributes = {each.attr for each in nodes if isinstance(each, ast.Attribute)}

    def has_grown(self, old: list[ast.stmt], new: list[ast.stmt], is_class: bool = False) -> bool:
        """Return whether the body of a module or a class was only added to."""
        imported, still_imported = _imports(old), _imports(new)
        before, after = ([each for each in body if not _imports([each])] for body in (old, new))
        added = _added(before, after, self._is_grown)
        taken = {name for each in old for name in _bound_by(each)} | (self.attributes if is_class else self.borrowed)
        if added is None or not imported <= still_imported:
            return False
        known = {name for name, source in imported if name == source.partition(".")[0]}  # `import a.b` beside `a.c`.
        if any(name in taken - known or (name == "*" and old) for name, _source in still_imported - imported):
            return False
        return all(_may_add(each, taken, is_class) for each in added)

    def _is_grown(self, old: ast.stmt, new: ast.stmt) -> bool:
        if _is_same(old, new):
            return True
        if isinstance(old, ast.ClassDef) and isinstance(new, ast.ClassDef):
            return _has_same_head(old, new) and self.has_grown(old.body, new.body, is_class=True)
        if isinstance(old, Function) and isinstance(new, Function):
            return old.name.startswith("test") and _has_same_head(old, new) and _has_more_assertions(old.body, new.body)
        if isinstance(old, ast.If) and isinstance(new, ast.If):
            return _is_same(old.test, new.test) and all(
                self.has_grown(*pair) for pair in ((old.body, new.body), (old.orelse, new.orelse))
            )
        is_table = not any(SPECIAL.fullmatch(name) or LEFT_OUT.search(name) for name in _bound_by(old))
        return isinstance(old, ast.Assign | ast.AnnAssign | ast.For) and is_table and _has_more_cases(old, new)


def _may_add(statement: ast.stmt, taken: set[str], is_class: bool) -> bool:
    names = _bound_by(ast.Assign([statement.target], statement.iter) if isinstance(statement, ast.For) else statement)
    if any(name in taken or SPECIAL.fullmatch(name) or (is_class and INHERITED.fullmatch(name)) for name in names):
        return False
    if _is_skipped(statement) or _patches(statement):
        return False
    match statement:
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            options = [each for call in statement.decorator_list for each in getattr(call, "keywords", [])]
            return not any(
                (each.arg in ("autouse", None) and ast.unparse(each.value) != "False")
                or getattr(each.value, "value", None) in taken
                for each in options
            )
        case ast.If() | ast.Try() | ast.For() | ast.With():
            inner = [each for each in ast.iter_child_nodes(statement) if isinstance(each, ast.stmt)]
            inner += [each for handler in getattr(statement, "handlers", []) for each in handler.body]
            return _starts_the_runner(statement) or all(_may_add(each, taken, is_class) for each in inner)
        case ast.Expr():
            text = ast.unparse(statement)
            return bool(ASSERTS.match(text) or re.match(r"(test\w*|print|sys\.path\.(insert|append))\(", text))
    return bool(names) or isinstance(statement, ast.Assert | ast.Pass)


def _has_same_head(old: Function | ast.ClassDef, new: Function | ast.ClassDef) -> bool:
    def head(node: Function | ast.ClassDef) -> list[str]:
        parts = [*node.bases, *node.keywords] if isinstance(node, ast.ClassDef) else [node.args]
        return [type(node).__name__, node.name, *map(ast.dump, parts)]

    def is_grown(one: ast.expr, other: ast.expr) -> bool:
        return _is_same(one, other) or ("parametrize" in ast.unparse(one) and _has_more_cases(one, other))

    return head(old) == head(new) and _added(old.decorator_list, new.decorator_list, is_grown) == []


def _has_more_assertions(old: list[ast.stmt], new: list[ast.stmt]) -> bool:
    """Return whether a test only gained assertions, or closing statements that do not undo it."""

    def is_grown(one: ast.stmt, other: ast.stmt) -> bool:
        is_table = isinstance(one, ast.For) or any(re.search("cases|tests", name) for name in _bound_by(one))
        return _is_same(one, other) or (is_table and _has_more_cases(one, other))

    if (added := _added(old, new, is_grown)) is None:
        return False
    last = max((each.lineno for each in {*new} - {*added}), default=0)
    return all(
        not ENDS_EARLY.search(_code_of(each)) and (each.lineno > last or ASSERTS.match(ast.unparse(each)))
        for each in added
    )


def _has_more_cases(old: object, new: object) -> bool:
    """Return whether two pieces of code are the same, but for more rows in their outermost lists."""
    if type(old) is not type(new):
        return False
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(_has_more_cases, old, new))
    if not isinstance(old, ast.AST) or not isinstance(new, ast.AST):
        return old == new
    if isinstance(old, ast.List | ast.Tuple | ast.Set | ast.Dict):
        added = _added(_rows(old), _rows(new), _is_same)
        return added is not None and not any(SKIPS.search(_code_of(each)) for each in added)
    if isinstance(old, ast.Assert):
        return _is_same(old, new)
    return all(_has_more_cases(value, getattr(new, name)) for name, value in ast.iter_fields(old))


def _rows(table: ast.AST) -> list[ast.expr]:
    if isinstance(table, ast.Dict):
        return [
            ast.Tuple([key or ast.Constant(...), value], ast.Load())
            for key, value in zip(table.keys, table.values, strict=True)
        ]
    return getattr(table, "elts", [])


def _added(old: Sequence[Node], new: Sequence[Node], is_kept: Callable[[Node, Node], bool]) -> list[Node] | None:
    """List what `new` has beside all of `old` in its order. None if it lacks any of that."""
    added, place = [], 0
    for each in new:
        if place < len(old) and is_kept(old[place], each):
            place += 1
        else:
            added.append(each)
    return added if place == len(old) else None


def _is_same(one: ast.AST, other: ast.AST) -> bool:
    return getattr(one, "name", "") == getattr(other, "name", "") and ast.dump(one) == ast.dump(other)


def _is_skipped(statement: ast.stmt) -> bool:
    """Return whether a statement skips a test under no condition."""
    if isinstance(statement, Function | ast.ClassDef):
        marks = (_code_of(each) for each in statement.decorator_list)
        return any(
            SKIPS.search(each) and not re.search(r"xfail\((?!''|reason|strict|\))|parametrize", each) for each in marks
        ) or any(map(_is_skipped, statement.body))
    is_mark = "pytestmark" in _bound_by(statement)
    is_call = isinstance(statement, ast.Expr | ast.Raise) and re.match(
        r"(raise |pytest\.|self\.|unittest\.)+\w+", _code_of(statement)
    )
    return bool(SKIPS.search(_code_of(statement) if is_mark else is_call[0] if is_call else ""))


def _patches(statement: ast.stmt) -> bool:
    """Return whether a statement changes another module, or ends the run, as soon as its file is imported."""
    if isinstance(statement, Function) or _starts_the_runner(statement):
        return False
    if isinstance(statement, ast.Assign | ast.AugAssign | ast.Delete):
        targets = [statement.target] if isinstance(statement, ast.AugAssign) else statement.targets
        return bool(re.search(r"\b(setattr|exec)\(", _code_of(statement))) or any(
            isinstance(each, ast.Attribute) or ast.unparse(each).startswith(("sys.modules", "globals()"))
            for each in targets
        )
    if isinstance(statement, ast.Expr):
        return bool(PATCHES.match(_code_of(statement)))
    return any(_patches(each) for each in ast.iter_child_nodes(statement) if isinstance(each, ast.stmt))


def _starts_the_runner(statement: ast.stmt) -> bool:
    return bool(
        re.fullmatch(
            r"if __name__ == '':(\n +(.*main\(.*|test\w*\(\)|import \w+|print\(.*))+",
            _code_of(statement) if isinstance(statement, ast.If) else "",
        )
    )


def _bound_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, Function | ast.ClassDef):
        return {statement.name}
    if isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign):
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        return {each.id for target in targets for each in ast.walk(target) if isinstance(each, ast.Name)}
    return {name for name, _source in _imports([statement])}


def _imports(statements: Iterable[ast.stmt]) -> set[tuple[str, str]]:
    """Return each name that some statements import, with where it comes from."""
    found = set()
    for each in statements:
        if isinstance(each, ast.Import | ast.ImportFrom):
            module = f"{'.' * each.level}{each.module or ''}:" if isinstance(each, ast.ImportFrom) else ""
            found |= {(alias.asname or alias.name.partition(".")[0], module + alias.name) for alias in each.names}
    return found


def _code_of(node: ast.AST) -> str:
    """Return a node's source with empty strings, so that a word in a message is not taken for code."""
    return re.sub(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\"""", "''", ast.unparse(node))


def _parsed(text: str) -> ast.Module:
    module = ast.parse(text)
    for node in ast.walk(module):
        if isinstance(node, ast.Module | ast.ClassDef | Function):
            if ">>>" not in (docstring := ast.get_docstring(node) or ">>>") and docstring:
                node.body = node.body[1:]
            if isinstance(node, Function):
                node.returns = None
        elif isinstance(node, ast.arg):
            node.annotation = None
    return module
