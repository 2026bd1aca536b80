"""What a sandbox keeps from a command, and how a failure on that is recognised."""

import tempfile

import pytest
from django.core.exceptions import ValidationError

from agents.harnesses.models import Harness
from agents.sandbox.allowances import Allowance, allowances_in
from tasks.models import Repository
from tests.agents.sandbox.box import COMMIT, quoted
from tests.support.repositories import commit, git, make_repository, write

pytestmark = pytest.mark.usefixtures("db")
SECRETS = {
    "AWS_SECRET_ACCESS_KEY": "aws-0123456789",
    "GITHUB_TOKEN": "github-0123456789",
    "DATABASE_URL": "postgres://zoe:0123456789@localhost/shop",
    "ANTHROPIC_API_KEY": "anthropic-0123456789",
    "OPENAI_API_KEY": "openai-0123456789",
    "OWN_KEY": "own-0123456789",
}
IGNORED = [".env", "web/.env.local", "keys/deploy.pem", "web/build/config.js", "many/.env"]


@pytest.mark.parametrize(
    ("command", "files", "env", "passed"),
    [
        (None, {}, {}, []),
        ("claude-agent-acp", {}, {}, ["ANTHROPIC_API_KEY"]),
        ("claude-agent-acp", {}, {"CLAUDE_CODE_USE_BEDROCK": "1"}, ["ANTHROPIC_API_KEY", "AWS_SECRET_ACCESS_KEY"]),
        ("codex-acp", {".codex/config.toml": 'env_key = "OWN_KEY"'}, {}, ["OPENAI_API_KEY", "OWN_KEY"]),
        # A sandbox can write its login, so that must not bring it more keys.
        (
            "opencode",
            {".local/share/opencode/auth.json": '{"amazon-bedrock": {"apiKey": "GITHUB_TOKEN"}}'},
            {},
            ["ANTHROPIC_API_KEY", "OPENAI_API_KEY"],
        ),
    ],
)
def test_an_agent_gets_its_provider_s_keys_and_a_command_none(box, command, files, env, passed):
    write(box.home, files)
    box.env |= SECRETS | env | {"COLOUR": "mauve"}

    said = box.run("cat /proc/[0-9]*/environ | tr '\\0' '\\n'", harness=command and Harness(command=command))

    assert (sorted(name for name, value in SECRETS.items() if value in said), "COLOUR=mauve" in said) == (passed, True)


def with_ignored_files(checkout):
    tracked = {"web/app.js": "public", **{f"many/{number}": "public" for number in range(70)}}
    commit(checkout, tracked | {".gitignore": ".env*\nkeys/\nbuild/\n"})
    write(checkout, dict.fromkeys(IGNORED, "secret"))
    return checkout


def test_it_reads_no_ignored_file_of_any_checkout(box, in_plain_sight):
    named, unnamed = (with_ignored_files(make_repository(in_plain_sight / each)) for each in ("named", "unnamed"))
    Repository.objects.create(name="unnamed", path=str(unnamed))
    checkouts = [with_ignored_files(box.checkout), named]
    (named / "link").symlink_to(".env")
    hidden = [*(each / name for each in (*checkouts, unnamed) for name in IGNORED), named / "link", unnamed / "app.py"]
    shown = [f"grep . {quoted(each / name)}" for each in checkouts for name in ("app.py", "web/app.js", "many/7")]

    reads = (f"grep . {quoted(each)}" for each in hidden)
    assert box.which_work(*reads, *shown, checkouts=list(map(str, checkouts))) == shown


def test_an_ignored_file_that_is_saved_or_made_meanwhile_stays_hidden(box):
    with_ignored_files(box.checkout)
    with box.started(f"echo; read; cd {quoted(box.checkout)}; cat .env .env.new web/.env.local") as process:
        process.stdout.readline()
        for name in (".env", ".env.new", "web/.env.local"):
            write(box.home, {"draft": "secret"})
            (box.home / "draft").replace(box.checkout / name)

        assert process.communicate(b"\n")[0] == b""


def test_a_folder_at_the_top_that_is_not_the_system_s_is_hidden(box, monkeypatch):
    monkeypatch.setattr("agents.sandbox.machine.SHARED", ())
    monkeypatch.setattr("agents.sandbox.machine.tempfile.gettempdir", lambda: str(box.home))
    with tempfile.NamedTemporaryFile(dir="/tmp") as file:
        assert box.which_work(f"ls {file.name}", "ls /usr/bin/env") == ["ls /usr/bin/env"]


def test_what_it_failed_on_is_named_and_works_once_allowed(box, in_plain_sight, settings):
    write(box.home, {"my data/set.csv": "1", ".ssh/id": "key", ".agentic/token": "key"})
    with_ignored_files(box.checkout)
    box.env |= SECRETS
    data, cache = box.home / "my data/set.csv", in_plain_sight / "cache"
    cache.mkdir()
    expected = {
        f"cat {quoted(data)}": ["read ~/my data/set.csv"],
        f"cp {quoted(box.checkout)}/.env .": ["read ~/my projects/café/.env"],
        f"cat {quoted(box.checkout)}/many/.env": ["read ~/my projects/café/many/.env"],
        f"touch {cache}/new": [f"write {cache}"],
        "echo ${GITHUB_TOKEN:?}": ["variable GITHUB_TOKEN"],
        "cat ~/.ssh/id ~/.agentic/token ~/never-there /tmp/not-made ~": [],
    }

    found = {
        each: list(map(str, (lambda said: box.last.needs(said, True))(box.run(f"({each}); true")))) for each in expected
    }

    assert found == expected

    class Allowed:
        def allowed(self):
            return allowances_in("\n".join(line for lines in expected.values() for line in lines))

    assert box.which_work(*expected, asker=Allowed()) == list(expected)[:-1]


def test_allowances_are_read_as_people_type_them():
    text = "# Mine\r\n Host  https://API.Example.com/ \r\n\nread ~/my data\noutside  docker   compose down\n"

    assert list(map(str, allowances_in(f"{text}host [::2]:80\nunasked"))) == [
        "host api.example.com",
        "read ~/my data",
        "outside docker compose down",
        "host [::2]:80",
        "unasked",
    ]
    for line in ("example.com", "host", "host a b", "host a*b.com", "read data", "variable A=1", "unasked please"):
        with pytest.raises(ValidationError, match="is none of"):
            allowances_in(line)


@pytest.mark.parametrize(
    ("pattern", "covered", "others"),
    [
        ("a.com", ["a.com:443", "A.com.:80"], ["a.com:22", "b.a.com:443", "ba.com:443"]),
        ("*.a.com", ["b.a.com:443"], ["a.com:443", "ba.com:443"]),
        ("localhost:5432", ["127.0.0.1:5432", "::1:5432", "x.localhost:5432"], ["localhost:5433", "a.com:5432"]),
        ("*:*", ["a.com:22"], ["localhost:22", "127.9.9.9:80", "0.0.0.0:80", "::ffff:127.0.0.1:80"]),
    ],
)
def test_a_host_s_pattern_covers_no_more_than_it_says(pattern, covered, others):
    def covers(place):
        host, _colon, port = place.rpartition(":")
        return Allowance.parse(f"host {pattern}").covers(host, int(port))

    assert list(filter(covers, covered + others)) == covered


def test_git_works_inside_without_the_logins_of_its_config(box):
    token = "ghp_" + "a1" * 18
    for key, value in {
        "remote.origin.url": "https://zoe:hunter2hunter2@example.com/shop.git",
        "remote.fork.url": "ssh://git@example.com/shop.git",
        "http.https://example.com/.extraheader": "AUTHORIZATION: basic aHVudGVyMg",
        "user.signingkey": "ABCDEF0123456789",
    }.items():
        git(box.checkout, "config", key, value)
    identity = (box.home / ".identity").read_text()
    write(
        box.home,
        {".identity": f'{identity}[github]\n token = hunter2\n[url "https://{token}@example.com/"]\ninsteadOf = x:\n'},
    )

    seen = box.run(f"{COMMIT}; git config --list; cat ~/.identity {quoted(box.git_dir)}/config")

    assert ("hunter2" in seen, token in seen, "aHVudGVyMg" in seen, box.tip()) == (False, False, False, "Inside")
    assert all(each in seen for each in ("https://example.com/shop.git", "ssh://git@example.com", "ABCDEF0123456789"))
    assert "hunter2" in (box.git_dir / "config").read_text()
