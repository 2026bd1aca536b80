"""Showing a repository's proposals, asking whether to accept them, and showing how their trial went."""

from agentic_site.client.cli.output import agrees, say, section, table
from agentic_site.client.cli.procedures import OUTPUT_SHOWN, wait_for
from agentic_site.client.http import Api, Failure, JsonObject


def show_proposals(offer: JsonObject, markdown: bool) -> str:
    rows = []
    for each in offer["proposals"]:
        note = each["obstacle"] or (f"Paths: {', '.join(each['paths'])}" if each["paths"] else "")
        rows.append(_row(each) | {"note": note})
        rows += [_row(each) | {"kind": "  or", "value": other, "note": ""} for other in each["alternatives"]]
    text = (
        table("kind", "value", "source", "note", whole=("value", "note"))(rows, markdown)
        if rows
        else "Its files suggest no setup or check."
    )
    return "\n".join([text, *offer["notes"]])


def show_preparation(result: JsonObject, markdown: bool) -> str:
    if "proposals" in result:
        return show_proposals(result, markdown)
    rows = [
        _row(each)
        | {
            "result": _result(each),
            "time": _time(each),
            "on": "yes" if each["is_switched_on"] or not each["source"] else "no",
        }
        for each in result["findings"]
    ]
    text = f"Preparation {result['id']}: {result['status']}, on {result['commit'][:10]}, sandbox: {result['sandbox']}"
    text += "\n\n" + (
        table("kind", "value", "source", "result", "time", "on", whole=("value",))(rows, markdown)
        if rows
        else "Its files suggest no setup or check."
    )
    notes = (f"{_row(each)['value']}: {each['note']}{_pointer(each)}" for each in result["findings"] if each["note"])
    text += section("Notes", "\n".join([*notes, *result["notes"]]), markdown) + section(
        "Output", result.get("output", "").rstrip(), markdown
    )
    has_check = any(row["kind"] == "check" and row["on"] == "yes" for row in rows)
    hint = "\n\nNo check is on, so nothing is verified yet. "
    hint += f"Add one: agentic repository checks {result['repository_id']} --command …"
    return text + ("" if has_check or not result["ended_at"] else hint)


def prepare_and_wait(api: Api, repository_id: int, no_wait: bool = False, **body: object) -> JsonObject:
    """Prepare a repository, and wait. If its setup fails, raise with the end of the output."""
    job = api.post(f"/repositories/{repository_id}/prepare", body)
    if no_wait or (job := wait_for(api, "/preparations", job))["status"] == "succeeded":
        return job
    failed = [each for each in job["findings"] if each["kind"] == "setup" and each["outcome"] == "failed"]
    output = "".join(api.get(f"/processes/{each['process_id']}")["log"][-OUTPUT_SHOWN:] for each in failed)
    raise Failure(job["error"] or "It was stopped.", job | {"output": output})


def ask_to_prepare(api: Api, repository: JsonObject) -> str:
    """Show the proposals on the terminal. Return their fingerprint if the person accepts them, else nothing."""
    offer = api.get(f"/repositories/{repository['id']}/proposals")
    if not any(each["source"] and not each["obstacle"] for each in offer["proposals"]):
        return ""
    place = "with no sandbox" if offer["sandbox"] == "none" else f"in the sandbox ({offer['sandbox']})"
    question = f"Try these on a copy of {repository['name']}, {place}, and keep those that work?"
    if agrees(f"{show_proposals(offer, False)}\n\n{question}"):
        return offer["fingerprint"]
    say(f"Nothing was run. To do it later: agentic repository prepare {repository['id']}")
    return ""


def _row(entry: JsonObject) -> dict[str, str]:
    value = " && ".join(entry["value"].splitlines())
    return {"kind": entry["kind"].replace("_", " "), "value": value, "source": entry["source"] or "your settings"}


def _result(finding: JsonObject) -> str:
    if finding["kind"] not in ("setup", "check"):
        return ""
    if finding["kind"] == "check" and finding["outcome"] == "failed":
        return "fails already"
    return "passes, and can fail" if finding["can_fail"] else finding["outcome"].replace("_", " ")


def _time(finding: JsonObject) -> str:
    return "" if finding["seconds"] is None else f"{finding['seconds']} s"


def _pointer(finding: JsonObject) -> str:
    return f" See: agentic process follow {finding['process_id']}" if finding["outcome"] == "failed" else ""
