"""A removed worktree that cannot be brought back stays removed, with all that its trash holds."""

from pathlib import Path

import pytest
from django.db import OperationalError, connection

from agents.worktrees.checkpoints.services import restore_worktree
from agents.worktrees.models import Worktree
from agents.worktrees.services import remove_worktree
from tests.agents.worktrees.checkpoints.places import Place, files_in


@pytest.mark.parametrize("statement", ['INSERT INTO "agents_checkpoint"', 'UPDATE "agents_worktree"'])
def test_a_database_that_takes_no_write_leaves_it_as_it_was(committing_db, api, task, statement):
    place = Place.new_worktree(api, task)
    place.sh("echo new > new.txt; mkdir build; for n in $(seq 101); do echo $n > build/$n; done")
    before, worktree = files_in(place.path), Worktree.objects.get()
    remove_worktree(worktree)

    def refuse(execute, sql, *rest):
        if sql.startswith(statement):
            raise OperationalError("database or disk is full")
        return execute(sql, *rest)

    with pytest.raises(OperationalError), connection.execute_wrapper(refuse):
        restore_worktree(Worktree.objects.get())

    assert not Path(worktree.path).exists()
    restore_worktree(Worktree.objects.get())
    assert files_in(place.path) == before
