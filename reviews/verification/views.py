from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from reviews.options import LAND_METHOD, METHODS
from reviews.verification import services as verifying
from reviews.verification.defaults import save_rules
from reviews.verification.forms import CheckOptionsForm, RulesForm
from reviews.verification.models import DefaultCheck, Rules
from tasks.lib.errors import find
from tasks.lib.web.responses import cleaned, dialog, done
from tasks.models import Repository, Task


@require_POST
def verify(request: HttpRequest, task_id: int) -> HttpResponse:
    verifying.verify(find(Task, task_id))
    return done(request)


def rules(request: HttpRequest, repository_id: int) -> HttpResponse:
    repository = find(Repository, repository_id)
    if request.method != "POST":
        context = {"rules": Rules.of(repository), "methods": METHODS, "usual": METHODS[LAND_METHOD.get()]}
        return dialog(request, "reviews/verification/rules.html", context | {"finishes": Repository.Finish.choices})
    rows = zip(*map(request.POST.getlist, CheckOptionsForm.base_fields), strict=False)
    forms = (CheckOptionsForm(dict(zip(CheckOptionsForm.base_fields, row, strict=True))) for row in rows)
    save_rules(repository, **RulesForm(request.POST).given(), options=[DefaultCheck(**cleaned(each)) for each in forms])
    return done(request, _("Saved."))
