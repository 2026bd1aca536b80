"""What a job on another host asks of its home. Its token is its only credential."""

import json
import re
import shutil
import tempfile
from typing import IO

from django.db import OperationalError
from django.http import FileResponse, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.views.decorators.csrf import csrf_exempt

from agents.hosts import line, receiving
from agents.models import Process, Run
from agents.models.job import Superseded
from agents.runs.transcript import Transcript
from agents.worktrees import turns
from tasks.errors import Invalid, Refused


@csrf_exempt
def answer(request: HttpRequest) -> HttpResponseBase:
    try:
        if not (job := line.job_behind(request.headers.get(line.TOKEN_HEADER, ""))):
            raise Superseded
        with tempfile.NamedTemporaryFile() as file:
            return _answer(request, job, file)
    except Superseded:
        return HttpResponse(status=401)
    except Refused as refusal:
        return HttpResponse(str(refusal), "text/plain; charset=utf-8", 409)
    except OperationalError:  # The caller tries again.
        return HttpResponse(status=503)


def _answer(request: HttpRequest, job: Run | Process, file: IO[bytes]) -> HttpResponseBase:
    worktree, query = job.session.worktree if isinstance(job, Run) else job.worktree, request.GET
    headers = {}
    match query.get("verb"), job, worktree:
        case _, _, None:
            raise Invalid("That job has no worktree.")
        case "begin", Run() as run, _:
            turns.begin(run, Transcript(run))
        case "end", Run() as run, _:
            turns.save_after(run)
        case "fetch", _, found:
            headers[line.FACTS_HEADER] = json.dumps(receiving.hand_out(found, _commits(query["known"]), file.name))
        case "ignored", _, found:
            return HttpResponse(receiving.own_ignore_rules(found), "application/octet-stream")
        case "files", _, found:
            receiving.pack_ignored_files(found, file.name)
        case "receive", _, found:
            shutil.copyfileobj(request, file)
            file.flush()
            agreed, theirs, tip = ("".join(_commits(query[name])) for name in ("agreed", "theirs", "tip"))
            receiving.take_in(job, found, file.name, receiving.Delivery(agreed, theirs, query["on"], tip, query["how"]))
            return HttpResponse()
        case _:
            raise Invalid("The home does not know that request; install the same version on both hosts.")
    return FileResponse(open(file.name, "rb"), headers=headers)


def _commits(text: str) -> list[str]:
    return re.findall(r"\b[0-9a-f]{40,64}\b", text)
