from django.contrib import admin
from django.contrib.auth import admin as auth_admin  # noqa: F401 - registers what is unregistered below
from django.contrib.auth.models import Group, User
from django_q import admin as queue_admin  # noqa: F401
from django_q.models import Failure, OrmQ, Schedule, Success

admin.site.site_header = admin.site.site_title = "Agentic"
# There is one user, and runs are managed by their own rows, not by their queue messages.
admin.site.unregister([User, Group, Failure, OrmQ, Schedule, Success])
