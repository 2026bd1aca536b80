"""What a restore takes back, what it leaves, and that it happens wholly or not at all."""

import pytest

from agents.worktrees.checkpoints.extras import IGNORED_FILE
from agents.worktrees.models import Checkpoint
from reviews.landing.models import Landing, LandingPart
from tests.agents.worktrees.checkpoints.places import Place, files_in
from tests.support.projects import Project
from tests.support.repositories import commit, git

LINES = "seq 20 > lines; git add lines; git commit -qm Lines"


def land(api, repository, checkout, files):
    """What a landing leaves: a commit on main, and its row."""
    other = api.post("/tasks", title="Other", repository_ids=[repository["id"]]).json()
    worktree, base = Place.new_worktree(api, other).worktree, git(checkout, "rev-parse", "HEAD")
    for name, text in files.items():
        (checkout / name).write_text(text)
        git(checkout, "add", name)
    git(checkout, "commit", "-m", "Landed")
    facts = {"base": base, "result": git(checkout, "rev-parse", "HEAD"), "is_landed": True, "branch": "main"}
    landing = Landing.objects.create(task_id=other["id"], status="succeeded")
    LandingPart.objects.create(landing=landing, worktree_id=worktree["id"], **facts)


def changes(preview):
    return {each["path"]: each["change"] for each in preview["files"]}


def subjects(commits):
    return [each.split(" ", 1)[1] for each in commits]


def test_a_landing_and_a_commit_since_the_turn_stay(api, repository, own):
    run = own.turn("echo broken > app.py; echo new > new.txt; rm README.md")
    land(api, repository, own.path, {"landed.txt": "landed"})
    own.sh("echo mine > mine.txt; git add mine.txt; git commit -qm Mine; echo draft > draft.txt")
    before = own.state()

    preview = own.preview(run.before_id)

    assert own.state() == before
    assert (preview["scope"], preview["dropped_commits"]) == ("turn", [])
    assert changes(preview) == {"README.md": "recreated", "app.py": "reverted", "new.txt": "deleted"}
    assert subjects(preview["kept_commits"]) == ["Mine", "Landed"]
    assert preview["kept_files"] == ["draft.txt", "landed.txt", "mine.txt"]
    undo = own.restore(run.before_id)
    assert own.sh("git log --format=%s; git status --short") == "Mine\nLanded\nStart\n?? draft.txt"
    own.restore(undo)
    assert own.state() == before


def test_a_landing_in_the_middle_of_the_turn_is_no_part_of_it(api, repository, own):
    def work():
        own.sh("echo broken > app.py")
        land(api, repository, own.path, {"landed.txt": "landed"})

    own.restore(own.turn(work).before_id)

    assert own.sh("git log --format=%s; git status --short") == "Landed\nStart"


def test_other_lines_of_the_same_file_stay_and_the_same_lines_are_refused(tree):
    tree.sh(LINES)
    run = tree.turn("sed -i.old 's/^1$/agent/' lines; rm lines.old; git add lines")
    tree.sh("echo mine >> lines")
    undo = tree.restore(run.before_id)
    assert tree.sh("head -1 lines; tail -1 lines; git status --short") == "1\nmine\n M lines"

    tree.restore(undo)
    tree.sh("echo all mine > lines")
    before = tree.state()
    refused = tree.try_restore(run.before_id)

    assert (refused.status_code, tree.state()) == (409, before)
    assert "the same lines in lines" in tree.preview(run.before_id)["refusal"]
    assert "--all" in refused.json()["detail"]
    undo = tree.restore(run.before_id, "all=true")
    assert tree.sh("git status --short") == ""
    tree.restore(undo)
    assert tree.state() == before


def test_later_turns_go_too_while_nothing_else_has_happened(tree):
    before = tree.state()
    first = tree.turn("echo one > one; git add one; git commit -qm One")
    tree.turn("echo two > two")

    assert subjects(tree.preview(first.before_id)["dropped_commits"]) == ["One"]
    tree.restore(first.before_id)

    assert tree.state() == before


def test_the_turn_s_commit_goes_unless_another_is_on_top_of_it(own):
    run = own.turn("echo one > one; git add one; git commit -qm Agent")
    own.sh("echo mine > mine; git add mine")
    undo = own.restore(run.before_id)
    assert own.sh("git log --format=%s; git status --short") == "Start\nA  mine"

    own.restore(undo)
    own.sh("git commit -qm Mine")
    own.restore(run.before_id)

    assert own.sh("git log --format=%s; git status --short") == "Mine\nAgent\nStart\n D one"


def test_a_commit_that_was_pushed_from_the_user_s_checkout_stays(own):
    run = own.turn("echo one > app.py; git commit -qam Agent; git update-ref refs/remotes/origin/main HEAD")

    own.restore(run.before_id)

    assert own.sh("git log -1 --format=%s; cat app.py") == "Agent\nprint('hi')"


def test_no_kind_of_restore_takes_the_user_s_branch_back_past_other_commits(api, repository, own):
    run = own.turn("echo agent > app.py")
    then = files_in(own.path)
    own.sh("git checkout app.py")
    land(api, repository, own.path, {"landed.txt": "landed"})
    tip = commit(own.path, {"mine.txt": "mine"})

    own.restore(run.after_id)
    assert own.sh("git rev-parse HEAD; git status --short") == f"{tip}\n M app.py"
    own.restore(run.after_id, "all=true")
    assert (own.sh("git rev-parse HEAD"), files_in(own.path)) == (tip, then)


def test_a_merge_of_the_user_s_is_not_ended_to_undo_a_turn(own):
    run = own.turn("echo new > new")
    own.sh("git switch -qc side; git commit -q --allow-empty -m Side; git switch -q main")
    own.sh("git merge -q --no-ff --no-commit side")

    assert "in the middle of a merge" in own.try_restore(run.before_id).json()["detail"]


def test_the_page_shows_what_goes_and_does_only_that(owner, own):
    run = own.turn("echo broken > '<b>.py'")
    own.sh("echo mine > mine.txt")
    url = f"/checkpoint/{run.before_id}/restore"

    page = owner.get(url)
    shown = page.context["preview"].fingerprint
    assert all(each in page.text for each in ("&lt;b&gt;.py", "mine.txt", "only this turn’s changes", shown))
    own.sh("echo later > later.txt")
    assert owner.post(url, {"expected": shown}, headers={"HX-Request": "true"}).status_code == 412
    assert (own.path / "<b>.py").exists()

    owner.post(url, {"expected": owner.get(url).context["preview"].fingerprint})
    assert own.sh("git status --short") == "?? later.txt\n?? mine.txt"


def test_small_ignored_files_that_a_turn_changes_or_deletes_are_listed_and_come_back(own):
    own.sh("echo SECRET=1 > .env; chmod 600 .env; mkdir build; echo a > build/a; echo b > build/b; ln -s a build/l")
    before = own.state()
    run = own.turn("rm .env build/a build/l; echo SECRET=2 > .env; echo made > build/made")
    own.sh("echo mine > build/b")

    listed = {each["path"]: (each["change"], each["kind"]) for each in run.changed_files}
    assert listed == {".env": ("modified", "ignored"), **dict.fromkeys(("build/a", "build/l"), ("deleted", "ignored"))}
    assert own.preview(run.before_id)["kept_files"] == ["build/b"]
    undo = own.restore(run.before_id)
    assert files_in(own.path) == before[0] | {"build/b": b"mine\n", "build/made": b"made\n"}
    assert (own.path / ".env").stat().st_mode & 0o777 == 0o600
    own.restore(undo)
    assert own.read(".env") == "SECRET=2"


def test_an_ignored_file_that_a_turn_made_large_comes_back_and_so_does_the_large_one(own):
    own.sh("echo small > .env")
    run = own.turn(f"head -c {IGNORED_FILE + 1} /dev/zero > .env")

    undo = own.restore(run.before_id)
    assert own.read(".env") == "small"
    own.restore(undo)
    assert (own.path / ".env").stat().st_size == IGNORED_FILE + 1


def test_caches_and_crowded_ignored_folders_are_not_saved(own):
    own.sh("echo __pycache__ >> .gitignore; mkdir build __pycache__; touch __pycache__/a; cd build; touch $(seq 101)")
    own.sh("mkdir -p .tool/v; echo '*' > .tool/.gitignore; touch .tool/CACHEDIR.TAG .tool/v/a")

    assert own.turn("rm -r build __pycache__ .tool").changed_files == []


def test_no_ignored_file_is_read_or_written_through_a_link(own, tmp_path, data):
    (outside := tmp_path / "outside").mkdir()
    (outside / "key").write_text("not the agent's")
    own.sh("mkdir build; echo mine > build/key")
    run = own.turn(f"rm -r build; ln -s '{outside}' build")

    own.restore(run.before_id)

    assert (own.read("build/key"), (outside / "key").read_text()) == ("mine", "not the agent's")
    assert b"not the agent's" not in files_in(data).values()


def test_an_earlier_turn_of_a_removed_worktree_comes_back_with_its_ignored_files(tree):
    tree.sh(f"echo one > .env; mkdir build; touch build/small; head -c {IGNORED_FILE + 1} /dev/zero > build/large")
    before = tree.state()
    run = tree.turn("echo two > .env")
    tree.remove()

    assert tree.preview(run.before_id)["scope"] == "worktree"
    tree.restore(run.before_id)

    assert tree.state() == before


@pytest.mark.parametrize("lock", ["index.lock", "refs/heads/main.lock"])
def test_a_stale_lock_refuses_the_restore_and_changes_nothing(own, lock):
    own.sh("echo one > .env; mkdir -p a/b; echo c > a/b/c")
    run = own.turn("echo broken > app.py; rm -r a; echo new > new; echo two > .env; git add -A; git commit -qm Agent")
    (own.path / ".git" / lock).touch()
    before, count = (own.state(), sorted(own.path.iterdir())), Checkpoint.objects.count()

    refused = own.try_restore(run.before_id)

    assert lock in refused.json()["detail"]
    assert (own.state(), sorted(own.path.iterdir())) == before
    assert Checkpoint.objects.count() == count
    (own.path / ".git" / lock).unlink()
    own.restore(run.before_id)
    assert own.read("a/b/c") == "c"


def test_a_file_that_is_saved_in_the_editor_during_the_restore_is_not_written_over(own):
    run = own.turn("echo broken > app.py; rm README.md")
    (own.path / ".git/info/attributes").write_text("README.md filter=editor")
    git(own.path, "config", "filter.editor.smudge", "sleep 0.05; echo typed > app.py; cat")

    assert "app.py is still changing" in own.try_restore(run.before_id).json()["detail"]
    assert own.sh("cat app.py; ls") == "typed\napp.py"


def test_a_removed_worktree_that_cannot_be_written_stays_removed_and_restorable(tree, checkout):
    tree.sh("echo draft > draft.txt")
    saved = tree.remove()
    (checkout / ".git/info/attributes").write_text("draft.txt filter=picky")
    for name, value in {"smudge": "false", "clean": "cat", "required": "true"}.items():
        git(checkout, "config", f"filter.picky.{name}", value)

    assert "picky" in tree.try_restore(saved).json()["detail"]
    assert (tree.path.exists(), Checkpoint.objects.first().pk) == (False, saved)
    (checkout / ".git/info/attributes").unlink()
    tree.restore(saved)
    assert tree.read("draft.txt") == "draft"


@pytest.mark.slow
def test_a_real_landing_outlasts_the_restore_of_an_earlier_turn_from_the_command_line(server):
    project = Project(server)
    run = server.ended(server.prompt(project.task(), ["write", "app.py", "broken"], cwd=str(project.checkout)))
    project.landed(project.task({"landed.txt": "landed"}, title="Landed"))
    restore = ("checkpoint", "restore", run["before_checkpoint_id"], "--format", "text")

    shown = server.cli(*restore, "--dry-run").stdout
    assert git(project.checkout, "status", "--short") == " M app.py"
    assert "WHAT GOES BACK\n- reverted app.py\n\nWHAT STAYS\n- commit" in shown
    assert server.cli(*restore).stdout.startswith(shown)

    assert (project.log(), git(project.checkout, "status", "--short")) == (["Landed", "Start"], "")
