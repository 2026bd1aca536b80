"""Answers the jobs of other hosts, whose token is their only credential, and drains hosts from the Queue page."""

import json
import re
import shutil
import tempfile
from typing import IO

from django.db import OperationalError
from django.http import FileResponse, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from agents.execution import turn_checkpoints
from agents.hosts import deliveries, home_client
from agents.hosts import services as hosts
from agents.job_queue.models import Host, Superseded
from agents.processes.models import Process
from agents.runs.models import Run
from agents.runs.transcript import Transcript
from tasks.lib.errors import Invalid, Refused, find
from tasks.lib.web.responses import done


@csrf_exempt
def answer(request: HttpRequest) -> HttpResponseBase:
    try:
        if not (job := home_client.job_behind(request.headers.get(home_client.TOKEN_HEADER, ""))):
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
            turn_checkpoints.begin(run, Transcript(run))
        case "end", Run() as run, _:
            turn_checkpoints.save_after(run)
        case "fetch", _, found:
            headers[home_client.FACTS_HEADER] = json.dumps(
                deliveries.hand_out(found, _commits(query["known"]), file.name)
            )
        case "ignored", _, found:
            return HttpResponse(deliveries.own_ignore_rules(found), "application/octet-stream")
        case "files", _, found:
            deliveries.pack_ignored_files(found, file.name)
        case "receive", _, found:
            shutil.copyfileobj(request, file)
            file.flush()
            agreed, theirs, tip = ("".join(_commits(query[name])) for name in ("agreed", "theirs", "tip"))
            deliveries.take_in(
                job, found, file.name, deliveries.Delivery(agreed, theirs, query["on"], tip, query["how"])
            )
            return HttpResponse()
        case _:
            raise Invalid("The home does not know that request; install the same version on both hosts.")
    return FileResponse(open(file.name, "rb"), headers=headers)


def _commits(text: str) -> list[str]:
    return re.findall(r"\b[0-9a-f]{40,64}\b", text)


@require_POST
def drain_host(request: HttpRequest, host_id: int) -> HttpResponse:
    hosts.drain(find(Host, host_id), now="now" in request.POST)
    return done(request)


@require_POST
def resume_host(request: HttpRequest, host_id: int) -> HttpResponse:
    hosts.resume(find(Host, host_id))
    return done(request)


@require_POST
def remove_host(request: HttpRequest, host_id: int) -> HttpResponse:
    hosts.remove(find(Host, host_id))
    return done(request)
