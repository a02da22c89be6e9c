// A help desk on Express, Sequelize and MySQL. It starts with one user and no other row, and declares no foreign key.
const express = require('express');
const { DataTypes, Sequelize } = require('sequelize');

const PAGE = 20;

const db = new Sequelize(process.env.DATABASE_URL, { logging: false, pool: { max: 8 }, define: { underscored: true } });

const User = db.define('user', { apiKey: { type: DataTypes.STRING(60), unique: true } });

const Ticket = db.define('ticket', {
  ownerId: { type: DataTypes.INTEGER, allowNull: false },
  title: { type: DataTypes.STRING(100), allowNull: false },
}, {
  indexes: [{ name: 'tickets_by_owner', fields: ['owner_id'] }],
});

const Comment = db.define('comment', {
  ticketId: { type: DataTypes.INTEGER, allowNull: false },
  body: { type: DataTypes.STRING(200), allowNull: false },
}, {
  indexes: [{ name: 'comments_by_ticket', fields: ['ticket_id'] }],
});

const app = express();
app.get('/healthz', (req, res) => res.send('ok'));
app.use(express.json());
app.use(async (req, res, next) => {
  req.user = await User.findOne({ where: { apiKey: req.get('X-Api-Key') ?? '' } });
  return req.user ? next() : res.sendStatus(401);
});

/** @param {express.Request} req @returns {Promise<object | null>} */
function ownTicket(req) {
  return Ticket.findOne({ where: { id: req.params.id, ownerId: req.user.id } });
}

app.get('/tickets', async (req, res) => {
  const newest = { where: { ownerId: req.user.id }, order: [['id', 'DESC']] };
  const tickets = await Ticket.findAll({ ...newest, limit: PAGE });
  const counted = await Comment.count({ where: { ticketId: tickets.map((t) => t.id) }, group: 'ticket_id' });
  const totals = new Map(counted.map((row) => [row.ticket_id, row.count]));
  res.json(tickets.map((t) => ({ id: t.id, title: t.title, comments: totals.get(t.id) ?? 0 })));
});

app.post('/tickets', async (req, res) => {
  const ticket = await Ticket.create({ ownerId: req.user.id, title: req.body.title });
  res.status(201).json({ id: ticket.id, title: ticket.title });
});

app.get('/tickets/:id', async (req, res) => {
  const ticket = await ownTicket(req);
  if (!ticket) return res.sendStatus(404);
  const comments = await Comment.findAll({ where: { ticketId: ticket.id }, order: ['body'], limit: PAGE });
  res.json({ id: ticket.id, title: ticket.title, comments: comments.map((c) => c.body) });
});

app.post('/tickets/:id/comments', async (req, res) => {
  const parent = await ownTicket(req);
  if (!parent) return res.sendStatus(404);
  const comment = await Comment.create({ ticketId: parent.id, body: req.body.body });
  res.status(201).json({ id: comment.id, body: comment.body });
});

app.get('/duplicates', async (req, res) => {
  const rows = await Ticket.findAll({ attributes: ['title'], where: { ownerId: req.user.id }, order: [['id', 'DESC']], limit: 300, raw: true });
  const seen = new Map();
  for (const row of rows) seen.set(keyOf(row), (seen.get(keyOf(row)) ?? 0) + 1);
  res.json({ duplicates: rows.filter((row) => seen.get(keyOf(row)) > 1).length });
});

/** @param {{title: string}} row @returns {string} */
function keyOf(row) {
  return row.title.trim().toLowerCase();
}

db.sync()
  .then(() => User.findOrCreate({ where: { apiKey: 'desk-key' } }))
  .then(() => app.listen(Number(process.env.PORT), '127.0.0.1'));
