package python_test

import (
	"testing"

	"github.com/loadgate/loadgate/internal/impact/trace/tracetest"
)

var library = archive(`
-- src/lib/__init__.py --
from .text import shout as loud
from .numbers import *
-- src/lib/text.py --
def shout(text):
    # Loud.
    return text.upper()

def whisper(text):
    return text.lower()
-- src/lib/numbers.py --
LIMIT = 10

def double(n):
    return 2 * n
-- src/lib/stores.py --
from typing import Protocol

class Store:
    def fetch(self):
        return self.read()

class Disk(Store):
    def read(self):
        return "disk"

class Memory(Store):
    def read(self):
        return "memory"

class Mailer(Protocol):
    def deliver(self, to): ...

class Smtp:
    def deliver(self, to):
        return "smtp"

class Token:
    def expire(self):
        return "expired"

    def update(self, fields):
        return "updated"

class Lease:
    def expire(self, when, why):
        return "ended"
-- src/lib/exports.py --
FORMATS = {}

def exporter(name):
    def add(function):
        FORMATS[name] = function
        return function
    return add

@exporter("csv")
def to_csv():
    return "a,b"
-- service/jobs.py --
from celery import Celery

celery = Celery()

@celery.task
def nightly():
    return "swept"
-- service/main.py --
import lib.numbers
from fastapi import FastAPI
from lib import double, exports, loud
from lib.stores import Disk, Mailer, Store
from .jobs import celery

app = FastAPI()

@app.get("/loud")
def a(): return loud("x")

@app.get("/double")
def b(): return double(2)

@app.get("/limit")
def c(double): return double(lib.numbers.LIMIT)

@app.get("/disk")
def d(): return Disk().fetch()

@app.get("/any")
def e(store: Store): return store.fetch()

@app.get("/mail")
def f(mailer: Mailer): return mailer.deliver("x")

@app.get("/untyped")
def g(rows): return [row.expire() for row in rows]

@app.get("/token")
def h(token): token.update({})

@app.get("/dict")
def i(data): data.update(celery.conf)

@app.get("/export")
def j(name): return exports.FORMATS[name]()
`)

func TestLanguage(t *testing.T) {
	const dir = "src/lib/"
	broken := edit("syntax error", dir+"text.py", "def whisper(text):", "def whisper(text:", "broad")
	broken.Warning = "text.py"
	tracetest.Run(t, library, []tracetest.Case{
		edit("aliased re-export", dir+"text.py", "upper", "title", "GET /loud"),
		edit("re-export pointed elsewhere", dir+"__init__.py", "shout as", "whisper as", "GET /loud"),
		edit("star import, and a parameter that hides it", dir+"numbers.py", "2 * n", "n + n", "GET /double"),
		edit("constant through a dotted import", dir+"numbers.py", "10", "11", "GET /limit"),
		edit("condition around a constant", dir+"numbers.py", "LIMIT = 10", "if DEBUG:\n    LIMIT = 10", "GET /limit"),
		edit("override", dir+"stores.py", `"disk"`, `"ssd"`, "GET /disk, GET /any"),
		edit("override in a sibling", dir+"stores.py", `"memory"`, `"ram"`, "GET /any"),
		edit("protocol", dir+"stores.py", `"smtp"`, `"esmtp"`, "GET /mail"),
		edit("method on an untyped local", dir+"stores.py", `"expired"`, `None`, "GET /untyped"),
		edit("same name, other arguments", dir+"stores.py", `"ended"`, `None`, "broad"),
		edit("common name, told by the receiver", dir+"stores.py", `"updated"`, `None`, "GET /token"),
		edit("registry filled by a decorator", dir+"exports.py", `"a,b"`, `"a;b"`, "GET /export"),
		edit("background job", "service/jobs.py", `"swept"`, `None`, "broad"),
		edit("unused function", dir+"text.py", "lower", "casefold", ""),
		edit("comment, layout and a new docstring", dir+"text.py", "    # Loud.\n    return text.upper()", "    '''Shouts.'''\n    return (\n        text.upper()\n    )", ""),
		edit("unused import", "service/main.py", "import lib.numbers", "import os\nimport lib.numbers", ""),
		edit("top-level statement", dir+"numbers.py", "", "print('loading')\n", "broad"),
		edit("unknown framework", "service/other.py", "", "from aiohttp import web\n\nasync def handle(request): ...\n", "broad"),
		edit("migration in any folder", "service/revisions/a1.py", "", "down_revision = None\n", "broad"),
		broken,
	})
}

func TestCyclesEnd(t *testing.T) {
	tracetest.Routes(t, archive(`
-- a.py --
from b import *
from b import x, Loop
from flask import Flask, Blueprint

class Knot(Loop): ...

def forever(path):
    return forever(path + "/")

app = Flask(__name__)
one, two = Blueprint("1", "1"), Blueprint("2", "2")
one.register_blueprint(two)
two.register_blueprint(one)
Alias = list["Alias"]

@app.get("/ok")
def ok(y: Alias): return x.z(Knot().w, forever("/"), missing)
-- b.py --
from a import *
from a import x, Knot

class Loop(Knot): ...
`), "GET /ok")
}
