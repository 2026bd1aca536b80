from agentic_site.client.cli.output import agrees, is_at_a_terminal, section, table
from agentic_site.client.cli.tree import PAGED, TASK, Options, arg, listed, number, verb
from agentic_site.client.http import Api, Failure, JsonObject


def show_changes(changes: JsonObject, markdown: bool) -> str:
    if changes["refusal"]:
        return f"{changes['refusal']} With --all, every file goes back, over that work."
    goes = [f"commit {each}" for each in changes["dropped_commits"]]
    goes += [f"{each['change']} {each['path']}" for each in changes["files"]]
    if more := changes["file_count"] - len(changes["files"]):
        goes.append(f"and {more} more files")
    stays = [f"commit {each}" for each in changes["kept_commits"]] + changes["kept_files"]
    stays += [f"{each} (too big, not saved)" for each in changes["unsaved_files"]]
    parts = {"What goes back": goes, "What stays": stays}
    lists = (section(title, "\n".join(f"- {each}" for each in rows), markdown) for title, rows in parts.items())
    return str(changes["summary"]) + "".join(lists)


def show_restored(result: JsonObject, markdown: bool) -> str:
    if "changes" not in result:
        return show_changes(result, markdown)
    branch = f", on the branch {result['worktree']['branch']}" if result["worktree"] else ""
    done = f"Restored {result['path']}{branch}. Undo with: agentic checkpoint restore {result['undo_checkpoint_id']}"
    done = f"{done}\n{result['worktree']['warning'] if result['worktree'] else ''}".strip()
    return done if is_at_a_terminal() else f"{show_changes(result['changes'], markdown)}\n\n{done}"


@verb(TASK, *PAGED, show=table("id", "worktree_id", "reason", "branch", "created_at", "left_out"))
def list_(api: Api, options: Options) -> object:
    """List a task's checkpoints, newest first."""
    return listed(api, options, f"/tasks/{options.task}/checkpoints")


@verb(
    arg("checkpoint", "the checkpoint's id", type=number),
    arg("--dry-run", "only show what would go back and what would stay", action="store_true"),
    arg("--all", "put every file back, even where other work has changed it since", action="store_true"),
    show=show_restored,
)
def restore(api: Api, options: Options) -> object:
    """Undo a turn, or put a worktree back as it was, even one that was removed. At a terminal it asks first."""
    path, query = f"/checkpoints/{options.checkpoint}/restore", {"all": options.all}
    if options.dry_run:
        return api.get(path, **query)
    if is_at_a_terminal() and not (preview := api.get(path, **query))["refusal"]:
        if not agrees(f"{show_changes(preview, markdown=False)}\n\nRestore?"):
            raise Failure("Nothing was restored.")
        query["expected"] = preview["fingerprint"]
    return api.post(path, **query)
