from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from tasks.errors import find
from tasks.models import Gate
from tasks.services.gates import answer_gate
from tasks.typed.choices import one_of
from tasks.web.responses import done


@require_POST
def answer(request: HttpRequest, gate_id: int) -> HttpResponse:
    choice = one_of(["approve", "remember", "reject"], request.POST.get("answer", ""), "answer")
    answer_gate(find(Gate, gate_id), choice != "reject", choice == "remember", request.POST.get("note", ""))
    return done(request)
