package zoo

import (
	"slices"

	"github.com/loadgate/loadgate/internal/diagnosis"
	"github.com/loadgate/loadgate/report"
)

// The help desk's endpoints that the cases change.
const (
	tickets    = "GET /tickets"
	ticket     = "GET /tickets/{id}"
	duplicates = "GET /duplicates"
)

const (
	pipInstall = "python3 -m pip install --quiet --no-deps --target deps -r requirements.txt"
	deskConfig = "  ready: /healthz\n  env: {PYTHONPATH: deps}\nauth:\n  headers: {X-Api-Key: desk-key}\n"
)

// desk is the same help desk in one ORM, on one database, with no seed. Its changes are named by what they do.
type desk struct {
	Service
	queryPerRow, droppedIndex, defeatedIndex, paging, unbounded, quadratic edit
	rename, addedColumn, addedIndex, extraQuery                            edit
}

var desks = []desk{
	{
		Service: Service{
			Language: "sqlalchemy", Source: "server.py", Spec: "desk",
			Config: "service:\n  postgres: true\n  build: " + pipInstall + "\n  start: exec python3 server.py\n" + deskConfig,
		},
		queryPerRow: replace(`    counted = select(Comment.ticket_id, func.count()).where(Comment.ticket_id.in_([t.id for t in tickets]))
    totals = dict(g.db.execute(counted.group_by(Comment.ticket_id)).all())
`, "    totals = {t.id: g.db.scalar(select(func.count()).where(Comment.ticket_id == t.id)) for t in tickets}\n"),
		droppedIndex:  replace("Index(\"comments_by_ticket\", Comment.ticket_id)\n", ""),
		defeatedIndex: replace("Comment.ticket_id == id", "func.abs(Comment.ticket_id) == id"),
		paging:        replace("newest.limit(PAGE)).all()", "newest).all()[:PAGE]"),
		unbounded:     replace("newest.limit(PAGE)", "newest"),
		quadratic:     pythonQuadratic,
		rename:        replace("def list_tickets(", "def newest_tickets("),
		addedColumn:   before("    title: Mapped", "    priority: Mapped[int | None]\n"),
		addedIndex:    before("Index(\"comments_by_ticket\"", "Index(\"users_by_id_and_key\", User.id, User.api_key)\n"),
		extraQuery:    before("    seen = Counter(", "    g.db.connection().exec_driver_sql(\"SELECT id FROM users WHERE id = 1\")\n"),
	},
	{
		Service: Service{
			Language: "sequelize", Source: "server.js", Spec: "desk",
			Config: "service:\n  mysql: true\n  build: npm install --no-audit --no-fund --prefer-offline\n  start: exec node server.js\n" + deskConfig,
		},
		queryPerRow: replace(`  const counted = await Comment.count({ where: { ticketId: tickets.map((t) => t.id) }, group: 'ticket_id' });
  const totals = new Map(counted.map((row) => [row.ticket_id, row.count]));
`, "  const totals = new Map();\n  for (const t of tickets) totals.set(t.id, await Comment.count({ where: { ticketId: t.id } }));\n"),
		droppedIndex:  replace("  indexes: [{ name: 'comments_by_ticket', fields: ['ticket_id'] }],\n", ""),
		defeatedIndex: replace("where: { ticketId: ticket.id }", "where: db.where(db.fn('abs', db.col('ticket_id')), ticket.id)"),
		paging:        replace("await Ticket.findAll({ ...newest, limit: PAGE })", "(await Ticket.findAll(newest)).slice(0, PAGE)"),
		unbounded:     replace("{ ...newest, limit: PAGE }", "newest"),
		quadratic: replace("  for (const row of rows) seen.set(keyOf(row), (seen.get(keyOf(row)) ?? 0) + 1);\n",
			"  for (const row of rows) seen.set(keyOf(row), rows.filter((other) => keyOf(other) === keyOf(row)).length);\n"),
		rename: replace("  const totals = new Map(counted.map((row) => [row.ticket_id, row.count]));\n",
			"  const totals = new Map(counted.map((group) => [group.ticket_id, group.count]));\n"),
		addedColumn: before("  title: { type", "  priority: DataTypes.INTEGER,\n"),
		addedIndex:  replace("unique: true } });", "unique: true } }, { indexes: [{ fields: ['created_at'] }] });"),
		extraQuery:  before("  const seen = new Map();\n", "  await db.query('SELECT id FROM users WHERE id = 1');\n"),
	},
	{
		Service: Service{
			Language: "django", Source: "server.py", Spec: "desk",
			Config: "service:\n  build: " + pipInstall + "\n  start: exec python3 server.py\n" + deskConfig,
		},
		queryPerRow: replace(`        counted = Comment.objects.filter(ticket__in=tickets).values_list("ticket_id")
        totals = dict(counted.annotate(models.Count("id")))
`, "        totals = {t.id: Comment.objects.filter(ticket=t).count() for t in tickets}\n"),
		droppedIndex:  replace("db_index=True", "db_index=False"),
		defeatedIndex: replace("filter(ticket_id=id)", `alias(key=models.functions.Abs("ticket_id")).filter(key=id)`),
		paging:        replace("list(newest[:PAGE])", "list(newest)[:PAGE]"),
		unbounded:     replace("list(newest[:PAGE])", "list(newest)"),
		quadratic:     pythonQuadratic,
		rename:        replace("[c.body for c in comments]", "[comment.body for comment in comments]"),
		addedColumn:   before("    title = models", "    priority = models.IntegerField(null=True)\n"),
		addedIndex:    replace("unique=True)\n\n    class Meta:\n", "unique=True)\n\n    class Meta:\n        indexes = [models.Index(fields=[\"id\", \"api_key\"])]\n"),
		extraQuery:    before("    seen = Counter(", "    connection.cursor().execute(\"SELECT id FROM desk_user WHERE id = 1\")\n"),
	},
}

var pythonQuadratic = replace("    seen = Counter(title.strip().lower() for title in titles)\n",
	"    seen = {title.strip().lower(): sum(other.strip().lower() == title.strip().lower() for other in titles) for title in titles}\n")

// DataFaults lists the changes that show only once the database has rows.
// The counts find all but the quadratic loop, so those are scaling unless they are also slower.
func DataFaults() []Case {
	var byDesk [][]Case
	for _, d := range desks {
		dropped := fault(d.Service, "dropped-index", report.Scaling, diagnosis.MissingIndex, tickets, d.droppedIndex)
		dropped.Endpoints = append(dropped.Endpoints, ticket)
		byDesk = append(byDesk, []Case{
			fault(d.Service, "query-per-row", report.Scaling, diagnosis.NPlusOne, tickets, d.queryPerRow),
			dropped,
			fault(d.Service, "defeated-index", report.Scaling, diagnosis.MissingIndex, ticket, d.defeatedIndex),
			fault(d.Service, "paging", report.Scaling, diagnosis.AppPaging, tickets, d.paging),
			fault(d.Service, "unbounded", report.Scaling, diagnosis.UnboundedList, tickets, d.unbounded),
			fault(d.Service, "quadratic", report.Latency, diagnosis.CPUWork, duplicates, d.quadratic),
		})
	}
	return slices.Concat(byDesk...)
}

// DataControls lists the changes to the same services that must raise no alarm.
func DataControls() []Case {
	var cases []Case
	for _, d := range desks {
		cases = append(cases,
			Case{Service: d.Service, Kind: "rename", head: []edit{d.rename}},
			Case{Service: d.Service, Kind: "added-column", head: []edit{d.addedColumn}},
			Case{Service: d.Service, Kind: "added-index", head: []edit{d.addedIndex}},
			Case{Service: d.Service, Kind: "extra-query", head: []edit{d.extraQuery}},
		)
	}
	return cases
}

// Briefly returns the case with little data, little time and a threshold that no slowdown reaches, so
// that only the counts can fail it.
func (c Case) Briefly() Case {
	c.settings = "data: {rows: 20000}\nload: {max_duration: 5s, max_warmup: 1s, vus: 2}\nthresholds: {floor: 5s}\n"
	return c
}
