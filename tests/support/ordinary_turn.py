"""A small Node project, and the twenty commands of an ordinary turn in it. None needs the network."""

import json

from tests.support.server import eventually

FILES = {
    "package.json": json.dumps({"name": "menu", "version": "1.0.0", "scripts": {"test": "node test/menu.js"}}),
    ".npmrc": "package-lock=false\naudit=false\nfund=false\nupdate-notifier=false\noffline=true\n",
    ".gitignore": "node_modules/\n",
    "src/menu.js": "exports.drinks = ['tea'];\n",
    "test/menu.js": "require('assert').ok(require('../src/menu.js').drinks.includes('tea'));\n",
}
COMMANDS = [
    "ls -la",
    "git status",
    "git log --oneline -5",
    "find . -name '*.js' -not -path './node_modules/*' | head -20",
    'grep -rn "drinks" --include=*.js .',
    "cat package.json",
    "sed -n '1,40p' src/menu.js",
    "wc -l src/*.js test/*.js",
    "npm install",
    "npm test 2>&1 | tail -20",
    "head -5 README.md && ls test",
    "echo \"exports.cakes = ['scone'];\" >> src/menu.js",
    "grep -c exports src/menu.js",
    "npm test -- --verbose",
    "git diff --stat",
    "git diff src/menu.js",
    "git add -A",
    "git commit -m \"$(cat <<'EOF'\nServe scones\nEOF\n)\"",
    "git show --stat HEAD",
    "cd src && ls",
]


def allow_always_until_it_ends(app, task, run):
    """Return the commands that the run asked about."""
    asked = []
    while found := eventually(lambda: app.get(f"/gates?task_id={task['id']}") or app.run(run)["ended_at"], 180):
        if not isinstance(found, list):
            break
        asked.append(found[0]["detail"].get("command") or found[0]["title"])
        app.post(f"/gates/{found[0]['id']}/{'always' if found[0]['detail'].get('rules') else 'approve'}")
    return asked
