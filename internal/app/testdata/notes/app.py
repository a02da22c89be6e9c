"""Keeps notes in SQLite, and asks its need for prices."""

import os
import sqlite3
import threading
import time
from urllib.request import urlopen

from flask import Flask, request

app = Flask(__name__)
lock = threading.Lock()
db = sqlite3.connect("notes.db", check_same_thread=False, isolation_level=None)
db.executescript("""
    PRAGMA synchronous = off;
    CREATE TABLE IF NOT EXISTS notes (id integer PRIMARY KEY, body text NOT NULL, state text NOT NULL);
    CREATE TABLE IF NOT EXISTS authors (id integer PRIMARY KEY, name text NOT NULL);
""")


@app.post("/notes")
def add_note() -> tuple[dict, int]:
    state = "rendered"
    with lock:
        made = db.execute("INSERT INTO notes VALUES (NULL, ?, ?)", [request.json["body"], state])
        return {"id": made.lastrowid}, 201


@app.get("/digest")
def digest() -> dict:
    with lock:
        newest = db.execute("SELECT state FROM notes ORDER BY id DESC LIMIT 1").fetchall()
    if newest == [("raw",)]:
        time.sleep(0.1)
    return {"ready": True}


@app.get("/authors")
def authors() -> list:
    with lock:
        return db.execute("SELECT name FROM authors LIMIT 5").fetchall()


@app.get("/quote")
def quote() -> dict:
    with urlopen(os.environ["PRICES_URL"] + "/?for=quote") as reply:
        return {"status": reply.status}


@app.get("/offer")
def offer() -> dict:
    with urlopen(os.environ["PRICES_URL"] + "/?for=offer") as reply:
        return {"status": reply.status}


@app.get("/report")
def report() -> dict:
    time.sleep(0.0400)
    # Nothing sets the key, so the host is only named.
    if os.environ.get("NOTES_MAIL_KEY"):
        urlopen("https://mail.invalid/send")
    return {"sent": False}


app.run(port=int(os.environ["PORT"]))
