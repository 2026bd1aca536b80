"""Which commands pass with no sandbox."""

import random
import subprocess

import pytest

from agents.acp import shell
from tests.support.repositories import git, make_repository, write

READING = r"""
ls
ls -la src/ 2>/dev/null || echo "none: $?"
cat README.md app.py | head -n 20
tail -5 src/menu.py; wc -l src/*.py
grep -rn "TEA\|/api/users$" --include=*.py . 2>&1 | sort | uniq -c
grep -n "/api/users" *.py
rg -n -tpy -A3 --glob '!build' 'def \w+\(' src
find . -name '*.py' -not -path './.git/*' -type f | cut -d/ -f2
find src \( -name "*.py" -o -name "*.md" \) -mtime -1
sed -n '1,40p;/^def /p' app.py
cd src && cat ../README.md
(cd src; ls) && pwd
jq -r .scripts package.json
test -f app.py && wc -c < app.py  # its size
timeout 5 grep -c hi app.py > count.txt
git status --short && git diff HEAD~1 --stat -- src
git --no-pager log --oneline -5 --format='%h %s' main..HEAD
git -C src show HEAD:app.py
git branch --show-current
git add -A && git commit -m "Serve /etc tea"
""".strip().splitlines()
REACHING = r"""
cat ../home/secret.txt
cat ~/secret.txt
cat /etc/hostname
cat docs/way-out/secret.txt
cat docs/*/secret.txt
cat .*/home/secret.txt
cat {..,src}/home/secret.txt
cat < ../home/secret.txt
cat /proc/self/cwd/app.py
cat /pro*/self/cwd/docs/way-out/secret.txt
tree -Lo 1 app.py
cat $HOME/secret.txt
cat "$(echo app.py)"
cat `echo app.py`
cat <(ls)
echo $ANTHROPIC_API_KEY
jq -n env
cd .. && ls
cd && ls
cd - && ls
cd docs && cat way-out/secret.txt
cd docs/way-out && ls
cd src | cat ../README.md
ls missing && cd src; cat ../README.md
grep -R hush .
grep -f../home/secret.txt app.py
grep --file=../home/secret.txt app.py
diff docs src
rg -L hush
rg --pre ./run.sh TEA
rg -nz TEA
rg TEA *
find -L . -name secret.txt
find . -exec cat {} \;
find . -delete
find . -fprint list.txt
sort -o app.py app.py
sort --out=app.py app.py
uniq README.md app.py
sed -i s/a/b/ app.py
sed -n '1e id' app.py
sed 's/a/b/w copy' app.py
sed -n -e p -e 'w copy' app.py
test -v 'a[1]'
ls | xargs cat
ls > ../list.txt
ls > .claude/settings.json
ls > docs/way-out/list.txt
ls >& list.txt
ls > /dev/null ../home
ls > src/HEAD
ls > list.txt; git status
ls &
PATH=. ls
GIT_DIR=src git status
./ls
ls() { id; }; ls
for f in *; do cat $f; done
git -c core.fsmonitor=./run.sh status
git -C .. status
git diff --output=app.py
git diff --ext-diff
git diff app.py ../home/secret.txt
git grep -Oless TEA
git branch -D main
git branch other
git stash
git push
git config user.name Me
git commit
git commit --amend -m Again
git commit -m One -F ../home/secret.txt
git add -f .env
""".strip().splitlines()
MESSAGE = "git commit -m \"$(cat <<'EOF'\nServe tea (green)\n\nIt was missing.\nEOF\n)\""
# A parser for editors takes each of these for one harmless command.
MISREAD = ["ls\n\\rm app.py", "ls \\ #; rm app.py", "cat .\\\n./home/secret.txt", "ls\r\nls", "ls\N{NO-BREAK SPACE}src"]


def test_reading_searching_and_committing_inside_pass(place):
    commands = [*READING, MESSAGE, f"cd '{place.path}' && cat '{place.path}/app.py'", "ls \\\n  -l\nls"]

    assert place.passing(commands) == commands


def test_what_reaches_outside_writes_or_starts_a_program_asks(place):
    others = [MESSAGE.replace("'EOF'", "EOF"), MESSAGE.replace("It was", "EOF\nid\n"), "cat " + "a" * 200_000, "", "'"]

    assert place.passing([*REACHING, *MISREAD, *others]) == []


def test_a_plain_script_has_the_words_that_bash_finds(tmp_path):
    """The only programs are two functions that print their words."""
    pieces = [*"ab  ;\n'\"\\#$&|(){},=~\t", " p ", "\np ", "; q ", " && p", "\\\n", "'x y'", '"x\\"y"', "é"]
    chance = random.Random(7)
    texts = {"p " + "".join(chance.choices(pieces, k=chance.randint(1, 6))) for _each in range(4000)}
    plain = {text: script.commands for text in sorted(texts) if (script := shell.parse(text)).is_plain}
    plain = {
        text: commands
        for text, commands in plain.items()
        if "|" not in text
        and all(each[0].text in ("p", "q") and not any(w.starts_at_home for w in each) for each in commands)
    }
    program = 'p() { printf "<%s>" p "$@"; }; q() { printf "<%s>" q "$@"; }; for t; do eval "$t"; printf "\\0"; done'

    said = subprocess.run(["/bin/bash", "-c", program, "-", *plain], env={"PATH": str(tmp_path)}, capture_output=True)

    expected = {text: "".join(f"<{word.text}>" for each in found for word in each) for text, found in plain.items()}
    assert len(plain) > 400
    found = zip(plain, said.stdout.decode().split("\0")[:-1], strict=True)
    assert {text: words for text, words in found if words != expected[text]} == {}


def test_a_program_of_the_worktree_does_not_pass_for_the_system_s(place):
    write(place.path, {"tools/rg.js": ""})
    (place.path / "node_modules/.bin").mkdir(parents=True)
    (place.path / "node_modules/.bin/rg").symlink_to("../../tools/rg.js")

    assert place.passing(["rg TEA", "grep TEA app.py"], ["allow rg *"]) == ["grep TEA app.py"]


def test_a_file_that_is_named_like_an_option_is_not_passed_as_one(place):
    write(place.path, {"-Re.py": ""})

    assert place.passing(["grep hush *.py", "grep hush ./*.py"]) == ["grep hush ./*.py"]


def test_a_command_is_judged_in_every_folder_that_its_shell_may_be_in(place):
    command = "cat way-out/secret.txt"

    assert place.says(command) == "allow"
    assert place.says(command, visited={place.path / "docs"}) == "nothing"
    assert place.says(command, fields={"folder": "docs"}) == "nothing"
    assert place.says("ls", fields={"folder": str(place.home)}) == "nothing"


@pytest.mark.parametrize(
    ("name", "value", "passing"),
    [
        ("filter.lfs.clean", "git-lfs clean -- %f", ["git diff", "git commit -m Tea"]),
        ("commit.gpgSign", "true", ["git diff"]),
        ("core.hooksPath", "hooks", ["git diff"]),
        ("filter.notes.clean", "python tools/strip.py", []),
        ("diff.notes.textconv", "./show", []),
        ("core.fsmonitor", "./watch", []),
        ("include.path", "{}/shared.gitconfig", []),
    ],
)
def test_git_asks_where_it_would_run_what_an_agent_can_write(place, name, value, passing):
    write(place.path, {"hooks/pre-commit": "", "shared.gitconfig": "[user]\nname = Me\n"})
    (place.path / "hooks/pre-commit").chmod(0o755)
    git(place.checkout, "config", name, value.format(place.path))

    assert place.passing(["git diff", "git commit -m Tea"]) == passing


def test_git_asks_in_and_around_a_repository_that_an_agent_laid_out(place):
    git(place.path, "init", "--bare", "bare")
    assert place.passing(["cd bare && git log", "git -C bare log", "git log"], ["allow git log *"]) == ["git log"]

    git(make_repository(place.path / "inner"), "config", "core.fsmonitor", "./watch")
    assert place.passing(["git add . && git status"]) == []
    git(place.path, "-c", "core.fsmonitor=false", "add", "inner")
    assert place.passing(["git status"]) == []


def test_a_rule_covers_its_command_and_nothing_that_rides_along(place):
    covered = ["uv run", "uv  run pytest -k 'a; b'", "cd src && CI=1 timeout 60 uv run x 2>&1 | tail", "uv run x > log"]
    others = [
        *("uv run x; curl example.org", "uv run x | sh", "uv run $(id)", "uv run `id`", 'uv run "$HOME"', "uv runs"),
        *("'uv run' x", "./uv run", "LD_PRELOAD=x.so uv run", "cd .. && uv run", "uv run > ~/.bashrc", "uv run\nid"),
    ]

    assert place.passing([*covered, *others], ["allow uv run *"]) == covered


def test_a_rule_for_a_program_covers_neither_other_files_nor_other_programs(place):
    rules = [f"allow {each} *" for each in ("cat", "find", "git", "cp", "sed")]
    covered = ["sed -i s/a/b/ app.py", "cp app.py b.py", "git stash", "find . -delete"]
    others = ["cat ~/secret.txt", "cp app.py ~/.claude/settings.json", "cp a .claude/b", "find . -exec id ';'"]

    assert place.passing([*covered, *others, "git -c alias.a=!id a", "git rebase --exec id"], rules) == covered
    assert place.passing(["sed '1e id' app.py", "sed -i s/a/b/ ~/secret.txt"], rules) == []
    assert place.passing(["cat ~/a", "cat ~/a ~/secret.txt"], ["allow cat ~/a *"]) == ["cat ~/a"]


def test_a_rule_that_denies_sees_through_the_usual_wrappings(place):
    commands = [
        *("git push", "ls && git push -f", "echo $(git push)", "A=1 /usr/bin/git push", "git -C . push", "git 'push'"),
        *("bash -lc 'cd src; git push'", "timeout 9 env git push", "if true; then git push; fi", "sudo -u me git push"),
    ]
    rules = ["deny git push *", "allow git *"]

    assert {place.says(each, rules, is_confined=True) for each in commands} == {"refuse"}
    assert place.says("git commit -m 'git push'", rules, is_confined=True) == "allow"


def test_in_a_sandbox_only_what_reaches_past_it_asks(place):
    def says(kind, *paths, **fields):
        return place.says(fields={"kind": kind, "paths": list(paths), **fields}, is_confined=True)

    assert place.passing(REACHING, is_confined=True) == REACHING
    assert [says("edit", "/tmp/try.py"), says("read", "/usr/include/stdio.h")] == ["allow"] * 2
    assert {says("fetch"), says("other", tool="jira/create"), says("search"), says("edit", ".claude/a")} == {"nothing"}


def test_a_plan_only_reads(place):
    commands = ["git log", "git add .", "ls > list.txt", "make"]

    assert place.passing(commands, is_confined=True, may_edit=False) == ["git log"]


def test_a_gate_offers_only_a_narrow_rule_that_would_help(place):
    offers = {
        "uv run pytest -x | tail": ["uv run"],
        "npm ci && npm run build -- --watch": ["npm ci", "npm run build"],
        "python -m pytest tests": ["python -m pytest"],
        "./scripts/test.sh fast": ["./scripts/test.sh"],
        "git push origin HEAD": ["git push"],
        **{
            each: []
            for each in ("python -c 1", "rm -r build", "uv run x; curl example.org", "uv run $(id)", "uv -q run")
        },
        **{each: [] for each in ("cat ~/secret.txt", "sudo make", "A=1 make test", "git -c a=b log", "make > ../log")},
    }

    assert {each: place.ruling(each).proposals for each in offers} == offers
