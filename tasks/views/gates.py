from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from tasks.lib.errors import find
from tasks.lib.web.responses import done
from tasks.models import Check, Gate
from tasks.parsing.choices import one_of
from tasks.services.gates import answer_gate


@require_POST
def answer(request: HttpRequest, gate_id: int) -> HttpResponse:
    """Answer a gate. Picking one of a question's own options approves it with those words."""
    option, note = "\n".join(request.POST.getlist("option")), request.POST.get("note", "")
    pressed = request.POST.get("answer", "approve" if option else "")
    choice = one_of(["approve", "remember", "reject"], pressed, "answer")
    words = note if choice == "reject" else f"{option}\n{note}"
    tick = [find(Check, each).pk for each in request.POST.getlist("tick")] if choice != "reject" else []
    answer_gate(find(Gate, gate_id), choice != "reject", choice == "remember", words, tick)
    return done(request)
