"""The tools' answers. They go into a model's context, so they are short, and bounded."""

from agentic_site.client.http import JsonObject

MAX_ANSWER = 30_000
OUTPUT_SHOWN = 3000


def bounded(text: str) -> str:
    if len(text) <= MAX_ANSWER:
        return text
    return f"{text[:MAX_ANSWER]}\n[… {len(text) - MAX_ANSWER:,} more characters. The `agentic` command has all.]"


def task_line(task: JsonObject) -> str:
    facts = [task["status"], task["priority"], *(f"#{tag}" for tag in task["tags"][:10])]
    facts += [f"due {task['deadline'][:10]}"] if task["deadline"] else []
    facts += [f"{task['met_count']}/{task['check_count']} checks"] if task["check_count"] else []
    return f"Task {task['id']}: {task['title']} ({', '.join(facts)})"


def listing(lines: list[str], has_more: bool, if_none: str) -> str:
    return "\n".join([*lines, *["There are more; narrow it, or raise the limit."] * has_more]) or if_none


def hit_line(hit: JsonObject) -> str:
    where = f"Task {hit['task_id']}" if hit["kind"] == "task" else f"{hit['kind']} {hit['id']}"
    where += f" of task {hit['task_id']}" if hit["task_id"] and hit["kind"] != "task" else ""
    return f"{where}: {hit['title']}" + (f"\n  {hit['snippet']}" if hit["snippet"] else "")


def verification(job: JsonObject) -> str:
    if not job["ended_at"]:
        doing = "waits for the person to allow it" if job["gate_id"] and job["status"] == "queued" else "is running"
        return f"It {doing}. Call verify again with verification_id={job['id']}."
    lines = [f"{'passed' if not step['error'] else 'FAILED'}: {step['label']}" for step in job["steps"]]
    outputs = [f"\n{step['label']}:\n{step['output'][-OUTPUT_SHOWN:]}" for step in job["steps"] if step["error"]]
    return "\n".join(
        [job["error"] or f"Verification {job['status']}.", *filter(None, [job["notice"]]), *lines, *outputs]
    )
