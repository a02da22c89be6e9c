"""A help desk on Flask, SQLAlchemy and Postgres. It starts with one user and no other row."""

import os
from collections import Counter

import waitress
from flask import Flask, Response, abort, g, request
from flask.typing import ResponseReturnValue
from sqlalchemy import ForeignKey, Index, String, create_engine, func, select
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

PAGE = 20

app = Flask(__name__)
engine = create_engine(os.environ["DATABASE_URL"].replace("postgresql:", "postgresql+psycopg2:"), pool_size=8)


class Base(DeclarativeBase):
    id: Mapped[int] = mapped_column(primary_key=True)


class User(Base):
    __tablename__ = "users"
    api_key: Mapped[str] = mapped_column(String(60), unique=True)


class Ticket(Base):
    __tablename__ = "tickets"
    owner_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    title: Mapped[str] = mapped_column(String(100))


class Comment(Base):
    __tablename__ = "comments"
    ticket_id: Mapped[int] = mapped_column(ForeignKey("tickets.id"))
    body: Mapped[str] = mapped_column(String(200))


Index("tickets_by_owner", Ticket.owner_id, Ticket.id)
Index("comments_by_ticket", Comment.ticket_id)


@app.get("/healthz")
def health() -> ResponseReturnValue:
    return "ok"


@app.before_request
def sign_in() -> None:
    g.db = Session(engine, expire_on_commit=False)
    if request.path != "/healthz":
        g.user = g.db.scalar(select(User).where(User.api_key == request.headers.get("X-Api-Key"))) or abort(401)


@app.after_request
def close_session(response: Response) -> Response:
    g.db.close()
    return response


def own_ticket(id: int) -> Ticket:
    return g.db.scalar(select(Ticket).where(Ticket.id == id, Ticket.owner_id == g.user.id)) or abort(404)


@app.get("/tickets")
def list_tickets() -> ResponseReturnValue:
    newest = select(Ticket).where(Ticket.owner_id == g.user.id).order_by(Ticket.id.desc())
    tickets = g.db.scalars(newest.limit(PAGE)).all()
    counted = select(Comment.ticket_id, func.count()).where(Comment.ticket_id.in_([t.id for t in tickets]))
    totals = dict(g.db.execute(counted.group_by(Comment.ticket_id)).all())
    return [{"id": t.id, "title": t.title, "comments": totals.get(t.id, 0)} for t in tickets]


@app.post("/tickets")
def create_ticket() -> ResponseReturnValue:
    ticket = Ticket(owner_id=g.user.id, title=request.json["title"])
    g.db.add(ticket)
    g.db.commit()
    return {"id": ticket.id, "title": ticket.title}, 201


@app.get("/tickets/<int:id>")
def show_ticket(id: int) -> ResponseReturnValue:
    ticket = own_ticket(id)
    comments = g.db.scalars(select(Comment).where(Comment.ticket_id == id).order_by(Comment.body).limit(PAGE))
    return {"id": ticket.id, "title": ticket.title, "comments": [c.body for c in comments]}


@app.post("/tickets/<int:id>/comments")
def create_comment(id: int) -> ResponseReturnValue:
    comment = Comment(ticket_id=own_ticket(id).id, body=request.json["body"])
    g.db.add(comment)
    g.db.commit()
    return {"id": comment.id, "body": comment.body}, 201


@app.get("/duplicates")
def count_duplicates() -> ResponseReturnValue:
    titles = g.db.scalars(select(Ticket.title).where(Ticket.owner_id == g.user.id).order_by(Ticket.id.desc()).limit(300)).all()
    seen = Counter(title.strip().lower() for title in titles)
    return {"duplicates": sum(times for times in seen.values() if times > 1)}


Base.metadata.create_all(engine)
with Session(engine) as session, session.begin():
    if not session.scalar(select(User).limit(1)):
        session.add(User(api_key="desk-key"))
waitress.serve(app, host="127.0.0.1", port=int(os.environ["PORT"]), threads=8)
