import pytest

from agents.acp.policy import Request, Verdict, judge

ALLOW, ASK, REFUSE = Verdict


def request(folder, kind, *paths, command=""):
    return Request(kind=kind, title="", paths=list(paths), command=command, input="", cwd=str(folder))


@pytest.mark.parametrize(
    ("kind", "paths", "under_edits", "under_read"),
    [
        ("read", ["a.py"], ALLOW, ALLOW),
        ("search", ["."], ALLOW, ALLOW),
        ("edit", ["{}/src/new.py"], ALLOW, REFUSE),
        ("move", ["a.py", "../a.py"], ASK, REFUSE),
        ("read", ["../../token"], ASK, REFUSE),
        ("edit", ["{}-sibling/a.py"], ASK, REFUSE),
        ("edit", ["~/.bashrc"], ASK, REFUSE),
        ("edit", ["way-out/a.py"], ASK, REFUSE),
        ("edit", [".git"], ASK, REFUSE),
        ("edit", ["sub/.Claude/settings.json"], ASK, REFUSE),
        ("edit", [], ASK, REFUSE),
        ("execute", ["a.py"], ASK, REFUSE),
        ("fetch", [], ASK, REFUSE),
        ("a-kind-from-the-future", ["a.py"], ASK, REFUSE),
    ],
)
def test_only_reads_and_edits_inside_the_worktree_pass(tmp_path, kind, paths, under_edits, under_read):
    (tmp_path / "way-out").symlink_to(tmp_path.parent)
    asked = request(tmp_path, kind, *(path.format(tmp_path) for path in paths))

    verdicts = [judge(asked, policy, []) for policy in ("edits", "read", "ask", "auto")]

    assert verdicts == [under_edits, under_read, ASK, ALLOW]


def test_a_standing_permission_covers_only_the_same_command(tmp_path):
    allowed = [request(tmp_path, "execute", command="make test").scope]

    assert judge(request(tmp_path, "execute", command="make test"), "ask", allowed) == ALLOW
    assert judge(request(tmp_path, "execute", command="make test; rm -r ~"), "ask", allowed) == ASK


def test_a_standing_permission_for_edits_ends_at_the_worktree(tmp_path):
    allowed = [request(tmp_path, "edit", "a.py").scope]

    assert judge(request(tmp_path, "edit", "b.py"), "ask", allowed) == ALLOW
    assert judge(request(tmp_path, "edit", "../b.py"), "ask", allowed) == ASK
