package python_test

import (
	"testing"

	"github.com/loadgate/loadgate/internal/impact/trace/tracetest"
)

var fastAPIShop = archive(`
-- backend/shop/__init__.py --
-- backend/shop/config.py --
import os
from pydantic_settings import BaseSettings

class Settings(BaseSettings):
    API: str = os.getenv("API", "/api") + "/v1"
    PAGE_SIZE: int = 20
    POOL: int = 5

settings = Settings()
-- backend/shop/db.py --
from sqlalchemy import create_engine
from .config import settings

engine = create_engine("sqlite://", pool_size=settings.POOL)

def migrate():
    engine.connect()
-- backend/shop/models.py --
from pydantic import BaseModel, field_validator

class Line(BaseModel):
    quantity: int

    @field_validator("quantity")
    def positive(cls, value):
        return abs(value)

class OrderIn(BaseModel):
    lines: list["Line"]

class User(BaseModel):
    name: str

    def greeting(self):
        return "hello"
-- backend/shop/deps.py --
from typing import Annotated
from fastapi import Depends
from shop.models import User

def current_user():
    return User(name="ann")

def require_admin():
    return "admin"

CurrentUser = Annotated[User, Depends(current_user)]
-- backend/shop/orders.py --
from fastapi import APIRouter, Depends
from shop.config import settings
from shop.models import OrderIn
from . import deps

router = APIRouter(prefix="/orders")

@router.get("/")
def list_orders():
    """Lists orders."""
    return settings.PAGE_SIZE

@router.post("/")
async def create_order(order: OrderIn, user: deps.CurrentUser):
    return user.greeting()

@router.api_route("/{order_id:int}", methods=["PUT", "PATCH"])
def update_order(order_id: int):
    return order_id

def export():
    return "csv"

router.add_api_route("/export", export)
-- backend/shop/admin.py --
from fastapi import APIRouter, Depends
from .deps import require_admin

class AdminRouter(APIRouter):
    def __init__(self, prefix=""):
        super().__init__(prefix=prefix, dependencies=[Depends(require_admin)])

router = AdminRouter(prefix="/admin")

class Reports:
    def load(self):
        return "rows"

    @router.get("/reports")
    def show(self):
        return self.load()

    @router.delete("/reports")
    def clear(self):
        return None
-- backend/shop/main.py --
import fastapi
from shop import admin, orders
from shop.config import settings
from shop.db import migrate

def audit():
    return "audited"

async def lifespan(app):
    migrate()
    scheduler.every_hour(sweep)
    yield

def sweep():
    return "swept"

def create_app():
    app = fastapi.FastAPI(lifespan=lifespan)
    api = fastapi.APIRouter()
    api.include_router(orders.router)
    api.include_router(admin.router, dependencies=[fastapi.Depends(audit)])
    app.include_router(api, prefix=settings.API)
    internal = fastapi.FastAPI()
    app.mount("/internal", internal)
    label = version()

    @internal.get("/version")
    def show_version():
        return label

    @app.middleware("http")
    async def timing(request, call_next):
        return await call_next(request)

    return app

def version():
    return "1.0"

app = create_app()
-- backend/shop/cli.py --
from shop.main import create_app

def report():
    print("report")

if __name__ == "__main__":
    create_app()
    report()
`)

func TestFastAPIRoutes(t *testing.T) {
	tracetest.Routes(t, fastAPIShop, list(`GET /api/v1/orders/, POST /api/v1/orders/, PUT /api/v1/orders/{order_id}
		PATCH /api/v1/orders/{order_id}, GET /api/v1/orders/export, GET /api/v1/admin/reports, DELETE /api/v1/admin/reports
		GET /internal/version`)...)
}

func TestFastAPI(t *testing.T) {
	const dir, admin = "backend/shop/", "GET /api/v1/admin/reports, DELETE /api/v1/admin/reports"
	chained := edit("dependency behind an Annotated alias", dir+"deps.py", `"ann"`, `"bob"`, "POST /api/v1/orders/")
	chained.Chain = "backend/shop/deps.py:6 current_user → CurrentUser → create_order"
	tracetest.Run(t, fastAPIShop, []tracetest.Case{
		chained,
		edit("handler", dir+"orders.py", "return order_id", "return -order_id", "PUT /api/v1/orders/{order_id}, PATCH /api/v1/orders/{order_id}"),
		edit("add_api_route", dir+"orders.py", `"csv"`, `"tsv"`, "GET /api/v1/orders/export"),
		edit("new route", dir+"orders.py", "", "@router.delete('/{id}')\ndef drop(id): ...\n", "DELETE /api/v1/orders/{id}"),
		edit("validator of a nested model", dir+"models.py", "abs(value)", "value", "POST /api/v1/orders/"),
		edit("method of an injected model", dir+"models.py", `"hello"`, `"hi"`, "POST /api/v1/orders/"),
		edit("one setting", dir+"config.py", "= 20", "= 50", "GET /api/v1/orders/"),
		edit("dependency of a router's class", dir+"deps.py", `"admin"`, `"root"`, admin),
		edit("dependency of include_router", dir+"main.py", `"audited"`, `"logged"`, admin),
		edit("controller's helper", dir+"admin.py", `"rows"`, `"cells"`, "GET /api/v1/admin/reports"),
		edit("variable of a factory", dir+"main.py", `"1.0"`, `"1.1"`, "GET /internal/version"),
		edit("middleware", dir+"main.py", "return await call_next(request)", "return None", "broad"),
		edit("pool size", dir+"config.py", "= 5", "= 1", "broad"),
		edit("lifespan", dir+"db.py", "engine.connect()", "engine.begin()", "broad"),
		edit("scheduled job", dir+"main.py", `"swept"`, `None`, "broad"),
		edit("script that uses the factory", dir+"cli.py", `print("report")`, `print("done")`, ""),
		edit("docstring", dir+"orders.py", "Lists orders.", "Lists all orders.", ""),
		edit("path that cannot be worked out", dir+"orders.py", "", "@router.get(compute())\ndef lost(): ...\n", "broad"),
	})
}

func TestFastAPIFactoriesAndStarlette(t *testing.T) {
	tracetest.Routes(t, archive(`
-- main.py --
from enum import Enum
from fastapi import APIRouter, FastAPI
from starlette.endpoints import HTTPEndpoint
from starlette.routing import Mount, Route

class Paths(str, Enum):
    TAGS = "/tags"

def crud(prefix):
    router = APIRouter(prefix=prefix)

    @router.get("")
    def index(): ...
    return router

def ping(request): ...

class Item(HTTPEndpoint):
    def put(self, request): ...

def wire(app):
    for router in [crud("/cats"), crud("/dogs")]:
        app.include_router(router, prefix=f"/v{VERSION}")

VERSION = "2"
app = FastAPI(routes=[Route("/ping", ping), Mount("/old", routes=[Route("/items/{id}", Item)])])
app.post("/{}/ping".format("new"))(ping)
app.get(Paths.TAGS.value)(ping)
wire(app)
`), list("GET /v2/cats, GET /v2/dogs, GET /ping, PUT /old/items/{id}, POST /new/ping, GET /tags")...)
}
