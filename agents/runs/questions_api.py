from typing import Annotated

from django.http import HttpRequest
from ninja import Field, Query, Router, Schema, Status

from agents.runs import questions
from tasks.lib.web.api import Body, agents_too
from tasks.models import Gate

router = Router(tags=["gates"], auth=agents_too)


class QuestionIn(Body):
    question: str = Field(max_length=4000)
    options: list[Annotated[str, Field(max_length=200)]] = Field([], max_length=8)
    # A run's question is on its own task.
    task_id: int | None = None


class QuestionOut(Schema):
    id: int
    task_id: int | None
    question: str = Field(alias="title")
    state: str
    answer: str

    @staticmethod
    def resolve_answer(gate: Gate) -> str:
        return questions.answer_in_words(gate)


@router.post("/questions", response={201: QuestionOut})
def ask_the_person(request: HttpRequest, body: QuestionIn) -> Status[Gate]:
    """Opens a gate. Its answer is the note with which it is approved or rejected."""
    return Status(201, questions.ask_the_person(**body.given()))


@router.get("/questions/{gate_id}", response=QuestionOut)
def get_question(request: HttpRequest, gate_id: int, wait: float = Query(0, ge=0, le=60)) -> Gate:
    """The question and its answer, for which it waits up to `wait` seconds."""
    return questions.collect_answer(gate_id, wait)
