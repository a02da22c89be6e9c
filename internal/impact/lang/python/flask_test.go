package python_test

import (
	"testing"

	"github.com/loadgate/loadgate/internal/impact/trace/tracetest"
)

var flaskShop = archive(`
-- config.py --
class Config:
    PAGE_SIZE = 20
    SQLALCHEMY_POOL_SIZE = 5
-- shop/__init__.py --
from flask import Flask
from config import Config

def create_app():
    app = Flask(__name__)
    app.config.from_object(Config)
    from shop.orders import bp
    app.register_blueprint(bp, url_prefix="/api/orders")
    from .pages import register
    register(app)
    from .rest import blueprint
    app.register_blueprint(blueprint)

    @app.after_request
    def stamp(response):
        return response

    @app.cli.command()
    def seed():
        print("seeded")

    return app
-- shop/auth.py --
from flask_httpauth import HTTPBasicAuth

auth = HTTPBasicAuth()

@auth.verify_password
def check(name, password):
    return password == "open"
-- shop/orders.py --
from flask import Blueprint, current_app, render_template, url_for
from .auth import auth

bp = Blueprint("orders", __name__, url_prefix="/replaced")
lines = Blueprint("lines", __name__, url_prefix="/<int:order>/lines")
bp.register_blueprint(lines)

@bp.route("/")
def index():
    return render_template("orders.html", size=current_app.config["PAGE_SIZE"])

@bp.route("/", methods=["POST", "OPTIONS"])
@auth.login_required
def create():
    return url_for("shop.orders.index")

@lines.before_request
def load_order():
    return "loaded"

@lines.get("")
def list_lines():
    return []
-- shop/templates/orders.html --
<h1>Orders</h1>
-- shop/pages.py --
from flask.views import MethodView

class Page(MethodView):
    def get(self):
        return self.title()

    def post(self):
        return "saved"

class About(Page):
    def title(self):
        return "about us"

class Terms(Page):
    def title(self):
        return "terms of use"

def add_page(app, url, view):
    app.add_url_rule(url, view_func=view.as_view(url))

def register(app):
    add_page(app, "/about", About)
    add_page(app, "/terms", Terms)
-- shop/rest.py --
from flask import Blueprint
from flask_restx import Api, Namespace, Resource

blueprint = Blueprint("rest", __name__, url_prefix="/v2")
api = Api(blueprint)
cats = api.namespace("cats")
dogs = Namespace("dogs")
api.add_namespace(dogs, "/hounds")

@cats.route("/<id>")
class Cat(Resource):
    def get(self, id):
        return "cat"

    def delete(self, id):
        return "gone"

class Dog(Resource):
    def get(self):
        return "dog"

dogs.add_resource(Dog, "", "/all")
`)

func TestFlaskRoutes(t *testing.T) {
	tracetest.Routes(t, flaskShop, list(`GET /api/orders/, POST /api/orders/, GET /api/orders/{order}/lines
		GET /about, POST /about, GET /terms, POST /terms, GET /v2/cats/{id}, DELETE /v2/cats/{id}, GET /v2/hounds, GET /v2/hounds/all`)...)
}

func TestFlask(t *testing.T) {
	tracetest.Run(t, flaskShop, []tracetest.Case{
		edit("url_for is no call", "shop/orders.py", "size=", "limit=", "GET /api/orders/"),
		edit("callback of an extension", "shop/auth.py", `"open"`, `"shut"`, "POST /api/orders/"),
		edit("blueprint's hook", "shop/orders.py", `"loaded"`, `None`, "GET /api/orders/{order}/lines"),
		edit("template", "shop/templates/orders.html", "Orders", "All orders", "GET /api/orders/"),
		edit("setting that a handler reads", "config.py", "= 20", "= 50", "GET /api/orders/"),
		edit("setting that a library reads", "config.py", "= 5", "= 1", "broad"),
		edit("override in one view", "shop/pages.py", "about us", "about", "GET /about"),
		edit("inherited method", "shop/pages.py", `"saved"`, `"stored"`, "POST /about, POST /terms"),
		edit("one method of a resource", "shop/rest.py", `"gone"`, `"removed"`, "DELETE /v2/cats/{id}"),
		edit("add_resource", "shop/rest.py", `return "dog"`, `return "hound"`, "GET /v2/hounds, GET /v2/hounds/all"),
		edit("application's hook", "shop/__init__.py", "return response", "return None", "broad"),
		edit("command", "shop/__init__.py", `"seeded"`, `"done"`, "broad"),
		edit("new route in the factory", "shop/__init__.py", "    return app", "    app.add_url_rule('/up', view_func=lambda: 'ok')\n    return app", "GET /up"),
		edit("view that is registered out of sight", "shop/rest.py", "", "class Fox(Resource):\n    def get(self): ...\n", "broad"),
	})
}

func TestFlaskExtensions(t *testing.T) {
	tracetest.Routes(t, archive(`
-- app.py --
import flask_restful
import flask_smorest
from flask import Flask
from flask.views import MethodView

def scoped(rule):
    return "/<team>%s" % rule

class TeamApi(flask_restful.Api):
    def add_team_resource(self, resource, *urls):
        return self.add_resource(resource, *[scoped(url) for url in urls])

class Todo(flask_restful.Resource):
    def put(self): ...

class Note(flask_restful.Resource):
    def get(self): ...

app = Flask(__name__)
rest = TeamApi(prefix="/rest")
rest.add_team_resource(Todo, "/todos/<int:id>")
rest.add_team_resource(Note, "/notes")
rest.init_app(app)

pets = flask_smorest.Blueprint("pets", "pets", url_prefix="/pets")

@pets.route("/")
class Pets(MethodView):
    def get(self): ...

flask_smorest.Api(app).register_blueprint(pets)
`), list("PUT /rest/{team}/todos/{id}, GET /rest/{team}/notes, GET /pets/")...)
}

func TestConnexion(t *testing.T) {
	tracetest.Run(t, archive(`
-- app.py --
import connexion

app = connexion.FlaskApp(__name__)
app.add_api("openapi.yaml")
-- openapi.yaml --
openapi: 3.0.3
paths:
  /pets:
    get:
      operationId: api.pets.search
    post:
      x-openapi-router-controller: api.pets
      operationId: add_pet
-- api/pets.py --
def load():
    return "pets"

def search():
    return load()

def add_pet(body):
    return body
`), []tracetest.Case{
		edit("dotted operationId", "api/pets.py", `"pets"`, `[]`, "op:api.pets.search"),
		edit("router controller", "api/pets.py", "return body", "return None", "op:add_pet"),
	})
}

func TestCommandsInAServerFile(t *testing.T) {
	fixture := tracetest.Files{"wsgi.py": `from flask import Flask
app = Flask(__name__)

@app.get("/ping")
def ping():
    return "pong"

@app.cli.command()
def seed():
    print("seed")
`}
	tracetest.Run(t, fixture, []tracetest.Case{
		{Name: "a command", Broad: true, Edits: []tracetest.Edit{{File: "wsgi.py", Old: `"seed"`, New: `"x"`}}},
		{Name: "a handler", Edits: []tracetest.Edit{{File: "wsgi.py", Old: `"pong"`, New: `"x"`}}, Want: []string{"GET /ping"}},
	})
}
