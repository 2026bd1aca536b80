"""Which turns count as undone after a restore, and the mark that it leaves."""

import random

from agents.context.brief import task_brief
from agents.runs.models import Run


def undone(*runs):
    return [Run.objects.get(pk=run.pk).is_undone for run in runs]


def test_a_turn_is_undone_exactly_while_its_file_is_gone(tree):
    chance, runs, checkpoints = random.Random(3), [], []
    for step in range(12):
        if step < 2 or chance.random() < 0.3:
            runs.append(tree.turn(f"touch turn-{len(runs)}"))
            checkpoints += [runs[-1].before_id, runs[-1].after_id]
        else:
            checkpoints.append(tree.restore(chance.choice(checkpoints), chance.choice(["", "all=true"])))
        assert undone(*runs) == [not (tree.path / f"turn-{number}").exists() for number in range(len(runs))], step


def test_the_mark_follows_the_last_turn_and_the_agent_is_told(api, tree):
    first, second, talk = tree.turn("touch one"), tree.turn("touch two"), tree.turn("true")
    tree.sh("touch mine")

    tree.restore(tree.restore(first.before_id))
    tree.restore(second.before_id)

    talk.refresh_from_db()
    assert [(mark["undone"], mark["brought_back"]) for mark in talk.restores] == [(1, 0), (0, 1), (1, 0)]
    assert api.ids("/runs", "is_undone") == [False, True, False]
    assert f"Run {second.pk} (succeeded, its changes were undone" in task_brief(talk.task, with_work=True)


def test_a_turn_that_a_later_commit_took_in_is_not_undone(own):
    first, committed = own.turn("echo 1 > app.py"), own.turn("touch two")
    own.sh("git add two; git commit -qm Mine")
    loose = own.turn("touch three")

    own.restore(first.after_id)

    assert undone(first, committed, loose) == [False, False, True]
