"""Commands for JavaScript and TypeScript projects, with npm, pnpm, Yarn or Bun."""

import re
from collections.abc import Callable, Iterator

from agents.toolchains.base import LINT, SETUP, TESTS, TYPES, Command
from agents.toolchains.files import ProjectFiles, table_at

MANIFEST = "package.json"
LOCKFILES = {
    "pnpm": ("pnpm-lock.yaml",),
    "yarn": ("yarn.lock",),
    "bun": ("bun.lock", "bun.lockb"),
    "npm": ("package-lock.json", "npm-shrinkwrap.json"),
}
# The usual names of scripts, the likeliest first.
SCRIPTS = {
    TESTS: ("test", "test:ci", "test:unit", "test:src", "test:node", "tests"),
    LINT: ("lint:check", "check:lint", "lint", "test:lint"),
    TYPES: ("typecheck", "type-check", "check-types", "check:types", "check:type", "test:types", "lint:types", "types"),
}
PLACEHOLDER = "no test specified"
# Test runners that wait for changes, unless they think that they are in CI.
WATCHES = re.compile(r"\b(react-scripts|craco|react-app-rewired) test\b")
NEVER_ENDS = re.compile(r"--watch(All)?(?![=\w-])")
REWRITES = re.compile(r"--(fix|write|apply)\b")
EXEC = {"npm": "npx --no --", "pnpm": "pnpm exec", "yarn": "yarn run", "bun": "bun run"}


def manager_of(files: ProjectFiles) -> str:
    named = str(table_at(files.parsed(MANIFEST)).get("packageManager", "")).partition("@")[0]
    if named in LOCKFILES:
        return named
    locked = next((name for name, lockfiles in LOCKFILES.items() if files.first(*lockfiles)), "")
    return locked or ("pnpm" if "pnpm-workspace.yaml" in files else "npm")


def uses(manager: str) -> Callable[[ProjectFiles], str]:
    return lambda files: (
        files.first(*LOCKFILES[manager], MANIFEST) if MANIFEST in files and manager_of(files) == manager else ""
    )


def scripts_of(files: ProjectFiles) -> dict[str, str]:
    scripts = table_at(files.parsed(MANIFEST), "scripts")
    return {name: text for name, text in scripts.items() if isinstance(text, str) and text.strip()}


def commands(files: ProjectFiles) -> Iterator[Command]:
    manager, scripts = manager_of(files), scripts_of(files)
    yield Command(SETUP, _install(files, manager), uses(manager)(files))
    checks = list(_checks(files, manager, scripts))
    yield from checks
    if "build" in scripts:  # Tests and types may need what is built, and must not see an old build.
        firsts = {each.purpose: each for each in reversed(checks) if each.purpose != LINT}
        yield from (
            Command(each.purpose, f"{manager} run build && {each.text}", each.source) for each in firsts.values()
        )


def _install(files: ProjectFiles, manager: str) -> str:
    """Return the command that installs what the lockfile says. Where none is committed, it leaves none behind."""
    is_locked = bool(files.first(*LOCKFILES[manager]))
    if manager == "npm":
        return "npm ci" if is_locked else "npm install --no-package-lock"
    if manager == "yarn" and _is_modern_yarn(files):
        return "yarn install --immutable" if is_locked else "yarn install"
    unlocked = "--no-save" if manager == "bun" else "--no-lockfile"
    return f"{manager} install {'--frozen-lockfile' if is_locked else unlocked}"


def _is_modern_yarn(files: ProjectFiles) -> bool:
    named = str(table_at(files.parsed(MANIFEST)).get("packageManager", "yarn@1."))
    return ".yarnrc.yml" in files or not named.startswith("yarn@1.")


def _checks(files: ProjectFiles, manager: str, scripts: dict[str, str]) -> Iterator[Command]:
    manifest = files.parsed(MANIFEST)
    tools = table_at(manifest, "dependencies") | table_at(manifest, "devDependencies")
    for purpose, names in SCRIPTS.items():
        for name in names:
            text = scripts.get(name, PLACEHOLDER)
            if PLACEHOLDER in text or NEVER_ENDS.search(text):
                continue
            if purpose == LINT and REWRITES.search(text):
                if linter := re.match(r"(eslint|biome (lint|check)|oxlint|standard|xo)\b[^&|;]*$", text):
                    words = [each for each in linter[0].split() if not REWRITES.match(each) and each != "--unsafe"]
                    yield Command(LINT, f"{EXEC[manager]} {' '.join(words)}", MANIFEST)
                continue
            yield Command(purpose, f"{'CI=true ' * bool(WATCHES.search(text))}{manager} run {name}", MANIFEST)
    if manager == "bun" and (tests := sorted(each for each in files.names if re.search(r"\.test\.[jt]sx?$", each))):
        yield Command(TESTS, "bun test", tests[0])
    if "test" not in scripts and (source := workspace_file(files)) and _has_tested_member(files):
        yield Command(TESTS, _in_each_workspace(files, manager), source)
    if "typescript" in tools and "tsconfig.json" in files:
        yield Command(TYPES, f"{EXEC[manager]} tsc --noEmit", "tsconfig.json")


def workspace_file(files: ProjectFiles) -> str:
    return MANIFEST if "workspaces" in table_at(files.parsed(MANIFEST)) else files.first("pnpm-workspace.yaml")


def _has_tested_member(files: ProjectFiles) -> bool:
    members = sorted(name for name in files.names if name.endswith(f"/{MANIFEST}"))[:50]
    return any(re.search(r'"test"\s*:', files.text(name)) for name in members)


def _in_each_workspace(files: ProjectFiles, manager: str) -> str:
    return {
        "npm": "npm run test --workspaces --if-present",
        "pnpm": "pnpm --recursive --if-present run test",
        "yarn": f"yarn workspaces {'foreach --all ' * _is_modern_yarn(files)}run test",
        "bun": "bun run --filter '*' test",
    }[manager]
