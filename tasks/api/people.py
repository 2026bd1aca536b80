from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from ninja import Field, Query, Router, Status

from tasks.api.schemas import PersonOut
from tasks.lib.errors import find
from tasks.lib.web.api import Body, Paging, agents_too
from tasks.models import Involvement, Person, Task
from tasks.services import people

router = Router(tags=["people"])

# Higher apps add functions here that give more fields of a person.
MORE_DETAILS: list[Callable[[Person], dict[str, object]]] = []


class PersonListOut(PersonOut):
    task_count: int
    item_count: int


class PersonDetailOut(PersonListOut):
    task_ids: list[int]
    involved_task_ids: list[int]
    requester_task_ids: list[int]
    item_ids: list[int]


class PersonIn(Body):
    name: str = ""
    email: str = ""
    handle: str = ""
    aliases: list[str] = Field([], max_length=1000)
    notes: str = ""


class PersonLink(Body):
    person_id: int | None = None
    # Any name that they are known by. Someone new is added.
    name: str = ""

    def who(self) -> Person | str:
        return find(Person, self.person_id) if self.person_id else self.name


class PeopleMerge(Body):
    source_id: int


def in_detail(person: Person) -> dict[str, object]:
    links = list(person.involvements.filter(task__deleted_at=None).order_by("task_id").values_list("task_id", "role"))
    task_ids = list(dict.fromkeys(pk for pk, _role in links))
    return {
        **vars(person),
        "task_count": len(task_ids),
        **{name: value for part in MORE_DETAILS for name, value in part(person).items()},
        "task_ids": task_ids,
        "involved_task_ids": [pk for pk, role in links if role == Involvement.Role.PERSON],
        "requester_task_ids": [pk for pk, role in links if role == Involvement.Role.REQUESTER],
    }


@router.get("/people", response=list[PersonListOut], auth=agents_too)
def list_people(request: HttpRequest, response: HttpResponse, paging: Query[Paging], q: str = "") -> list[Person]:
    return paging.of(people.directory(q), request, response)


@router.post("/people", response={201: PersonDetailOut}, auth=agents_too)
def create_person(request: HttpRequest, body: PersonIn) -> Status[dict[str, object]]:
    return Status(201, in_detail(people.save_person(Person(), **body.given())))


@router.post("/people/{int:person_id}/merge", response=PersonDetailOut)
def merge_people(request: HttpRequest, person_id: int, body: PeopleMerge) -> dict[str, object]:
    """Merges another person into the one in the path. Restoring the other undoes it."""
    return in_detail(people.merge_people(find(Person, person_id), find(Person, body.source_id)))


@router.post("/people/{int:person_id}/restore", response=PersonDetailOut)
def restore_person(request: HttpRequest, person_id: int) -> dict[str, object]:
    return in_detail(people.restore_person(find(Person.with_removed.all(), person_id)))


# These come after the routes above, since a name may hold a slash.
@router.get("/people/{path:person}", response=PersonDetailOut, auth=agents_too)
def get_person(request: HttpRequest, person: str) -> dict[str, object]:
    """Finds a person by id, name, email, handle or alias."""
    return in_detail(people.require_person_named(person))


@router.patch("/people/{path:person}", response=PersonDetailOut, auth=agents_too)
def update_person(request: HttpRequest, person: str, body: PersonIn) -> dict[str, object]:
    return in_detail(people.save_person(people.require_person_named(person), **body.given()))


@router.delete("/people/{path:person}", response={204: None})
def remove_person(request: HttpRequest, person: str) -> Status[None]:
    people.remove_person(people.require_person_named(person))
    return Status(204, None)


def add_link_routes(path: str, role: str) -> None:
    @router.post(f"/tasks/{{task_id}}/{path}", response={201: PersonOut}, auth=agents_too, operation_id=f"link_{path}")
    def link_person(request: HttpRequest, task_id: int, body: PersonLink) -> Status[Person]:
        return Status(201, people.involve(find(Task, task_id), body.who(), role))

    @router.delete(
        f"/tasks/{{task_id}}/{path}/{{path:person}}",
        response={204: None},
        auth=agents_too,
        operation_id=f"unlink_{path}",
    )
    def unlink_person(request: HttpRequest, task_id: int, person: str) -> Status[None]:
        people.uninvolve(find(Task, task_id), people.require_person_named(person), role)
        return Status(204, None)


add_link_routes("people", Involvement.Role.PERSON)
add_link_routes("requesters", Involvement.Role.REQUESTER)
