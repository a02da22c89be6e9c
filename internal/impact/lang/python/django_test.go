package python_test

import (
	"testing"

	"github.com/loadgate/loadgate/internal/impact/trace/tracetest"
)

var djangoShop = archive(`
-- src/site/settings.py --
ROOT_URLCONF = "site.urls"
MIDDLEWARE = ["shop.middleware.Timing"]
GREETING = "hello"
USE_TZ = True
-- src/site/urls.py --
from django.contrib import admin
from django.urls import include, path, re_path
from shop import views

urlpatterns = [
    path("admin/", admin.site.urls),
    path("api/", include(("shop.urls", "shop"), namespace="api")),
    path("about/", views.About.as_view()),
]
urlpatterns += [re_path(r"^files/(?P<name>[\w.]+)/?$", views.download)]
-- src/shop/__init__.py --
-- src/shop/middleware.py --
class Timing:
    def process_view(self, request):
        return None
-- src/shop/urls.py --
from django.urls import include, path
from rest_framework.routers import DefaultRouter
from .views import *

router = DefaultRouter()
router.register(r"orders", OrderViewSet)

urlpatterns = [
    path("", include(router.urls)),
    path("tags/<slug:slug>/", TagDetail.as_view()),
    path("ping/", ping),
]
-- src/shop/models.py --
from django.db import models
from django.db.models.signals import post_save
from django.dispatch import receiver

class TagManager(models.Manager):
    def popular(self):
        return self.filter(uses__gt=9)

class Tag(models.Model):
    name = models.CharField(max_length=9)
    objects = TagManager()

class Order(models.Model):
    tag = models.ForeignKey(Tag, on_delete=models.CASCADE)

    @property
    def total(self):
        return 100

@receiver(post_save, sender=Tag)
def reindex(instance, **kwargs):
    return "indexed"
-- src/shop/serializers.py --
from rest_framework import serializers
from .models import Order, Tag

class OrderSerializer(serializers.ModelSerializer):
    class Meta:
        model = Order
        fields = ["id", "total"]

class TagSerializer(serializers.ModelSerializer):
    label = serializers.SerializerMethodField()

    class Meta:
        model = Tag

    def get_label(self, tag):
        return tag.name.upper()

    def validate_name(self, name):
        return name.strip()
-- src/shop/views.py --
from django.conf import settings
from django.views.generic import TemplateView
from rest_framework import generics, mixins, permissions, viewsets
from rest_framework.decorators import action, api_view
from .models import Order, Tag
from .serializers import OrderSerializer, TagSerializer

class IsOwner(permissions.BasePermission):
    def has_permission(self, request, view):
        return request.user.is_active

class OrderViewSet(mixins.CreateModelMixin, viewsets.ReadOnlyModelViewSet):
    serializer_class = OrderSerializer
    lookup_field = "number"

    def perform_create(self, serializer):
        serializer.save(paid=False)

    @action(detail=True, methods=["post"], url_path="mark-paid")
    def pay(self, request, number):
        return "paid"

    @pay.mapping.delete
    def refund(self, request, number):
        return "refunded"

class TagDetail(generics.RetrieveUpdateAPIView):
    queryset = Tag.objects.all()
    serializer_class = TagSerializer
    permission_classes = [IsOwner]
    http_method_names = ["get", "put"]

class About(TemplateView):
    def get_context_data(self):
        return {"greeting": settings.GREETING}

@api_view(["POST"])
def ping(request):
    return Tag.objects.popular()

def download(request, name):
    return name
-- src/shop/management/commands/purge.py --
from django.core.management.base import BaseCommand

class Command(BaseCommand):
    def handle(self):
        print("purged")
`)

const (
	orderRoutes = `GET /api/orders/, POST /api/orders/, GET /api/orders/{number}/
		POST /api/orders/{number}/mark-paid/, DELETE /api/orders/{number}/mark-paid/`
	tagRoutes = "GET /api/tags/{slug}/, PUT /api/tags/{slug}/"
)

func TestDjangoRoutes(t *testing.T) {
	tracetest.Routes(t, djangoShop, list(orderRoutes+","+tagRoutes+", POST /api/ping/, GET /about/, ANY /files/{name}")...)
}

func TestDjango(t *testing.T) {
	const dir = "src/shop/"
	tracetest.Run(t, djangoShop, []tracetest.Case{
		edit("function view", dir+"views.py", "return name", "return None", "ANY /files/{name}"),
		edit("one action", dir+"views.py", `"refunded"`, `None`, "DELETE /api/orders/{number}/mark-paid/"),
		edit("hook of one action", dir+"views.py", "paid=False", "paid=True", "POST /api/orders/"),
		edit("permission", dir+"views.py", "is_active", "is_staff", tagRoutes),
		edit("serializer's method field", dir+"serializers.py", "upper", "lower", tagRoutes),
		edit("validation runs on writes", dir+"serializers.py", "name.strip()", "name", "PUT /api/tags/{slug}/"),
		edit("signal runs on writes", dir+"models.py", `"indexed"`, `None`, "PUT /api/tags/{slug}/"),
		edit("property among the fields", dir+"models.py", "100", "200", orderRoutes),
		edit("a field spares related models", dir+"models.py", "max_length=9", "max_length=20", tagRoutes+", POST /api/ping/"),
		edit("manager's method", dir+"models.py", "uses__gt", "uses__gte", "POST /api/ping/"),
		edit("new pattern", dir+"urls.py", `    path("ping/", ping),`, `    path("ping/", ping), path("pong/", ping),`, "POST /api/pong/"),
		edit("setting that a view reads", "src/site/settings.py", `"hello"`, `"hi"`, "GET /about/"),
		edit("setting that Django reads", "src/site/settings.py", "True", "False", "broad"),
		edit("middleware", dir+"middleware.py", "return None", "return request", "broad"),
		edit("management command", dir+"management/commands/purge.py", `"purged"`, `"done"`, "broad"),
	})
}

func TestDjangoPatterns(t *testing.T) {
	tracetest.Routes(t, archive(`
-- settings.py --
LANGUAGE_CODE = "de"
-- urls.py --
from django.conf.urls.i18n import i18n_patterns
from django.contrib.auth.decorators import login_required
from django.urls import include, path, re_path
from django.views.decorators.http import require_GET
from django.views.generic import FormView
from ninja import NinjaAPI, Router
from rest_framework import viewsets
from rest_framework_nested import routers

@require_GET
def page(request): ...

class Contact(FormView): ...

class Things(viewsets.ViewSet):
    def list(self, request): ...

api, events = NinjaAPI(), Router()
api.add_router("/events/", events)

@events.get("/{int:id}")
def event(request, id): ...

top = routers.SimpleRouter(trailing_slash=False)
top.register("shops", Things)
nested = routers.NestedSimpleRouter(top, "shops", lookup="shop")
nested.register("shelves", Things)

urlpatterns = i18n_patterns(path("contact/", login_required(Contact.as_view()))) + top.urls + [
    *nested.urls,
    path("ninja/", api.urls),
    path("v1/", include([path("things/", Things.as_view({"get": "list"}))])),
    re_path(r"^(?!admin)archive/(\d{4})/feed\.xml$", page),
]
`), list(`GET /de/contact/, POST /de/contact/, GET /shops, GET /shops/{shop_pk}/shelves/, GET /ninja/events/{id}
		GET /v1/things/, GET /archive/{arg1}/feed.xml`)...)
}
