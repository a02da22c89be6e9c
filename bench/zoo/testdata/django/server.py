"""A help desk on Django and SQLite. It starts with one user and no other row."""

import json
import os
from collections import Counter
from collections.abc import Callable

import django
import waitress
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connection, models
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from django.views import View

PAGE = 20

settings.configure(
    ALLOWED_HOSTS=["*"],
    DATABASES={"default": {
        "ENGINE": "django.db.backends.sqlite3", "NAME": "desk.db", "CONN_MAX_AGE": None,
        "OPTIONS": {"init_command": "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF", "timeout": 30},
    }},
    MIDDLEWARE=[f"{__name__}.sign_in"],
    ROOT_URLCONF=__name__,
)
django.setup()


class User(models.Model):
    api_key = models.CharField(max_length=60, unique=True)

    class Meta:
        app_label = "desk"


class Ticket(models.Model):
    owner = models.ForeignKey(User, models.CASCADE)
    title = models.CharField(max_length=100)

    class Meta:
        app_label = "desk"


class Comment(models.Model):
    ticket = models.ForeignKey(Ticket, models.CASCADE, db_index=True)
    body = models.CharField(max_length=200)

    class Meta:
        app_label = "desk"


def sign_in(serve: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path == "/healthz":
            return HttpResponse("ok")
        request.user = User.objects.filter(api_key=request.headers.get("X-Api-Key")).first()
        response = serve(request) if request.user else HttpResponse(status=401)
        response["Content-Length"] = len(response.content)
        return response

    return middleware


class Tickets(View):
    def get(self, request: HttpRequest) -> HttpResponse:
        newest = Ticket.objects.filter(owner=request.user).order_by("-id")
        tickets = list(newest[:PAGE])
        counted = Comment.objects.filter(ticket__in=tickets).values_list("ticket_id")
        totals = dict(counted.annotate(models.Count("id")))
        return JsonResponse([{"id": t.id, "title": t.title, "comments": totals.get(t.id, 0)} for t in tickets], safe=False)

    def post(self, request: HttpRequest) -> HttpResponse:
        ticket = Ticket.objects.create(owner=request.user, title=json.loads(request.body)["title"])
        return JsonResponse({"id": ticket.id, "title": ticket.title}, status=201)


def show_ticket(request: HttpRequest, id: int) -> HttpResponse:
    ticket = get_object_or_404(Ticket, id=id, owner=request.user)
    comments = Comment.objects.filter(ticket_id=id).order_by("body")[:PAGE]
    return JsonResponse({"id": ticket.id, "title": ticket.title, "comments": [c.body for c in comments]})


def create_comment(request: HttpRequest, id: int) -> HttpResponse:
    parent = get_object_or_404(Ticket, id=id, owner=request.user)
    comment = Comment.objects.create(ticket=parent, body=json.loads(request.body)["body"])
    return JsonResponse({"id": comment.id, "body": comment.body}, status=201)


def count_duplicates(request: HttpRequest) -> HttpResponse:
    titles = list(Ticket.objects.filter(owner=request.user).order_by("-id").values_list("title", flat=True)[:300])
    seen = Counter(title.strip().lower() for title in titles)
    return JsonResponse({"duplicates": sum(times for times in seen.values() if times > 1)})


urlpatterns = [
    path("tickets", Tickets.as_view()),
    path("tickets/<int:id>", show_ticket),
    path("tickets/<int:id>/comments", create_comment),
    path("duplicates", count_duplicates),
]

if not connection.introspection.table_names():
    with connection.schema_editor() as editor:
        for model in (User, Ticket, Comment):
            editor.create_model(model)
    User.objects.create(api_key="desk-key")
waitress.serve(get_wsgi_application(), host="127.0.0.1", port=int(os.environ["PORT"]), threads=8)
