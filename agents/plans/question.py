"""What an agent is asked for a plan."""

from collections.abc import Sequence

from agents.context.material import NOTICE, material
from agents.plans.models import Plan
from items.models import Item
from items.models.item import written_out
from tasks.lib.text import clip

ITEMS_LENGTH = 60_000

MODES: dict[str, str] = {
    Plan.Mode.PARALLEL: (
        "Split the goal into two to twelve tasks. Different agents will do them at the same time, each in its own "
        "worktree, so keep them to different files where you can. Each must leave the project working by itself."
    ),
    Plan.Mode.PROTOTYPE: (
        "Propose two to four really different ways to reach the whole goal, as one task each. They will be built side "
        "by side and one will be picked, so give all of them the same criteria and commands, and no “after”."
    ),
    Plan.Mode.EXPLORATION: (
        "Propose two to six questions that must be answered before the goal can be built, as one task each. Their "
        "result is findings, written as a comment on the task. They need no commands."
    ),
}
FORM = """\
Read the repository in the current directory as far as you need. Change nothing and run nothing.

Reply with one JSON object and nothing else. It has "summary" (your approach, in a few sentences) and "tasks", \
a list of objects with:
- "key": a short name, unique in the list
- "title": what to do, in at most ten words
- "description": all that an agent needs who sees only this task
- "criteria": up to five statements by which to tell that it is done
- "commands": up to three shell commands, each run at the repository's root, that exit with 0 only once the \
task is done. Use the project's own tools. Never sudo, rm -rf, chmod 777 or a download piped to a shell.
- "after": the keys of the tasks that must have landed first
"""


def plan_question(plan: Plan, items: Sequence[Item]) -> str:
    texts = ("\n\n".join([str(each), each.content, *map(written_out, each.messages)]) for each in items)
    read = "".join(f"{material(clip(text, ITEMS_LENGTH // len(items)))}\n\n" for text in texts)
    given = read and f"The user has given you these to read. {NOTICE}\n\n{read}"
    return f"Plan the work for this goal:\n\n{plan.goal}\n\n---\n{given}{MODES[plan.mode]}\n\n{FORM}"
