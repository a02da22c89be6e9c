package javascript_test

import (
	"testing"

	it "github.com/loadgate/loadgate/internal/impact/trace/tracetest"
)

func edit(file, old, replacement string) []it.Edit {
	return []it.Edit{{File: file, Old: old, New: replacement}}
}

func want(routes ...string) []string { return routes }

var shop = it.Files{
	"server.js": `const app = require('./app');
const mongoose = require('mongoose');
require('./models/order');
require('./jobs');
mongoose.connect(process.env.URL, { maxPoolSize: 10 });
app.listen(3000);
`,
	"app.js": `const express = require('express');
const config = require('./config');
const app = express();
app.use((req, res, next) => { req.started = Date.now(); next(); });
app.get('/health', (req, res) => res.send('ok'));
app.use(config.api.prefix, require('./routes'));
app.use((err, req, res, next) => res.status(500).end());
module.exports = app;
`,
	"config.js": `module.exports = {
  api: { prefix: process.env.PREFIX || '/api' },
  pageSize: 20,
  currency: 'EUR',
};
`,
	"routes/index.js": `const router = require('express').Router();
const { requireAdmin } = require('../auth');
router.use('/orders', require('./orders'));
router.use('/items', require('./items'));
router.use('/admin', requireAdmin, require('./admin'));
module.exports = router;
`,
	"routes/orders.js": `const router = require('express').Router();
const mongoose = require('mongoose');
const Order = mongoose.model('Order');
router.param('order', (req, res, next, id) => Order.findById(id).then(found => { req.order = found; next(); }));
router.get('/', async (req, res) => res.json(await Order.recent()));
router.route('/:order')
  .get((req, res) => res.json(req.order.summarize()))
  .delete((req, res) => res.sendStatus(204));
module.exports = router;
`,
	"routes/items.js": `const { Router } = require('express');
const items = require('../controllers/items');
const router = Router();
router.get(['/', '/all'], items.list);
router.get('/:id(\\d+)', [items.show]);
module.exports = router;
`,
	"routes/admin.js": `const router = require('express').Router();
router.get('/open', (req, res) => res.end());
router.use((req, res, next) => next('audit'));
router.post('/reset', (req, res) => res.end('done'));
module.exports = router;
`,
	"controllers/items.js": `const { itemService } = require('../services');
const guarded = fn => (req, res, next) => fn(req, res).catch(next);
exports.list = guarded(async (req, res) => res.json(await itemService.list()));
exports.show = guarded(async (req, res) => res.json(await itemService.find(req.params.id)));
`,
	"services/index.js": "module.exports.itemService = require('./item');\n",
	"services/item.js": `const config = require('../config');
const data = require('./items.json');
module.exports = {
  list() { return data.slice(0, config.pageSize); },
  find(id) { return this.price({ id }); },
  price: item => ({ ...item, currency: config.currency }),
  prune() { return 'pruned'; },
};
`,
	"services/items.json": "[]\n",
	"models/order.js": `const mongoose = require('mongoose');
const OrderSchema = new mongoose.Schema({ total: Number });
OrderSchema.methods.summarize = function () { return { total: this.total }; };
OrderSchema.statics.recent = function () { return this.find().limit(5); };
OrderSchema.pre('find', function () { this.lean(); });
mongoose.model('Order', OrderSchema);
`,
	"auth.js":   "function requireAdmin(req, res, next) { next(req.admin); }\nmodule.exports = { requireAdmin };\n",
	"jobs.js":   "const items = require('./services/item');\nsetInterval(() => items.prune(), 1000);\n",
	"import.js": "const items = require('./services/item');\nconsole.log('imported', items.list());\n",
}

func TestExpressRoutes(t *testing.T) {
	it.Routes(t, shop, "GET /health", "GET /api/orders", "GET /api/orders/{order}", "DELETE /api/orders/{order}",
		"GET /api/items", "GET /api/items/all", "GET /api/items/{id}", "GET /api/admin/open", "POST /api/admin/reset")
}

func TestExpress(t *testing.T) {
	lists, orders := want("GET /api/items", "GET /api/items/all"), want("GET /api/orders", "GET /api/orders/{order}", "DELETE /api/orders/{order}")
	it.Run(t, shop, []it.Case{
		{Name: "inline handler", Edits: edit("app.js", "'ok'", "'up'"), Want: want("GET /health")},
		{Name: "one link of a chain", Edits: edit("routes/orders.js", "204", "200"), Want: want("DELETE /api/orders/{order}")},
		{
			Name: "method through this, an index file and a wrapper", Edits: edit("services/item.js", "...item,", "item,"),
			Want: want("GET /api/items/{id}"), Chain: "services/item.js:6 price → find → show",
		},
		{Name: "one key of a config object", Edits: edit("config.js", "20", "50"), Want: lists},
		{Name: "required JSON", Edits: edit("services/items.json", "[]", "[1]"), Want: lists},
		{Name: "Mongoose method", Edits: edit("models/order.js", "this.total", "this.total * 2"), Want: want("GET /api/orders/{order}")},
		{Name: "Mongoose static", Edits: edit("models/order.js", "limit(5)", "limit(9)"), Want: want("GET /api/orders")},
		{Name: "Mongoose hook", Edits: edit("models/order.js", "lean()", "sort()"), Want: orders},
		{Name: "router.param", Edits: edit("routes/orders.js", "findById(id)", "findOne({ id })"), Want: orders[1:]},
		{Name: "middleware of a mount", Edits: edit("auth.js", "req.admin", "req.root"), Want: want("GET /api/admin/open", "POST /api/admin/reset")},
		{Name: "middleware wraps only later routes", Edits: edit("routes/admin.js", "'audit'", "'log'"), Want: want("POST /api/admin/reset")},
		{Name: "global middleware", Edits: edit("app.js", "Date.now()", "new Date()"), Broad: true},
		{Name: "error handler", Edits: edit("app.js", "500", "503"), Broad: true},
		{Name: "pool settings", Edits: edit("server.js", "10", "1"), Broad: true},
		{Name: "background job", Broad: true, Edits: edit("services/item.js", "'pruned'", "'gone'")},
		{
			Name: "a page's code with a method of the same name", Edits: edit("web/page.jsx", "'drawn'", "'painted'"),
			Given: it.Files{"web/page.jsx": "export class Page { summarize() { return 'drawn'; } }", "web/index.js": "import './page';"},
		},
		{Name: "script", Edits: edit("import.js", "'imported'", "'read'")},
		{Name: "unused function", Edits: edit("auth.js", "", "function spare() { return 1; }\n")},
		{Name: "formatting", Edits: edit("auth.js", "{ next(req.admin); }", "{\r\n  // why\r\n  next((req.admin))\r\n}")},
		{Name: "arrow parentheses", Edits: edit("services/item.js", "price: item =>", `"price": (item) =>`)},
		{Name: "removed route", Edits: edit("routes/admin.js", "router.get('/open', (req, res) => res.end());\n", ""), Want: want("-GET /api/admin/open")},
		{
			Name: "new router", Want: want("GET /api/tags"),
			Edits: append(edit("routes/tags.js", "", "var router = require('express').Router();\nrouter.get('/', function (req, res) {});\nmodule.exports = router;\n"),
				edit("routes/index.js", "module.exports", "router.use('/tags', require('./tags'));\nmodule.exports")...),
		},
		{Name: "syntax error", Edits: edit("jobs.js", "", "function {{"), Broad: true, Warning: "jobs.js"},
	})
}

// Each fixture serves GET /v1/a and POST /v1/b, and only the first reaches 'before'.
func TestExpressWiring(t *testing.T) {
	const start = "const express = require('express');\nconst app = express();\nfunction a() { return 'before'; }\nfunction b() {}\n"
	for name, files := range map[string]it.Files{
		"table in a loop": {"app.js": start + `const routes = [{ method: 'GET', path: '/a', handler: a }, { method: 'POST', path: '/b', handler: b }];
for (const { method, path, handler } of routes) app[method.toLowerCase()]('/v1' + path, handler);`},
		"tuples": {"app.js": start + `[['get', '/v1/a', a], ['post', '/v1/b', b]].forEach(([verb, path, h]) => app[verb](path, h));`},
		"object keyed by path": {"app.js": start + `const table = { '/v1/a': { verb: 'get', run: a }, '/v1/b': { verb: 'post', run: b } };
Object.entries(table).forEach(([path, row]) => { app[row.verb](path, row.run); });`},
		"switch on the method": {"app.js": start + `function add(verb, path, h) {
  switch (verb) { case 'GET': app.get(path, h); break; case 'POST': app.post(path, h); break; }
}
add('GET', '/v1/a', a);
add('POST', '/v1/b', b);`},
		"router passed to a function": {
			"app.js":    start + "const handlers = { a, b };\nrequire('./routes')(app, '/v1', handlers);",
			"routes.js": "module.exports = (target, base, h) => { target.get(`${base}/a`, h.a); target.post(`${base}/b`, h.b); };",
		},
		"factory with injected service": {"app.js": start + `function makeService() { return { first() { return a(); }, second() { return b(); } }; }
function makeRouter({ service }) {
  const r = express.Router();
  r.get('/a', () => service.first());
  r.post('/b', () => service.second());
  return r;
}
app.use('/v1', makeRouter({ service: makeService() }));`},
		"middleware made from a schema": {"app.js": start + `const rules = { a: { body: a }, b: { body: b } };
const validate = schema => (req, res, next) => next(require('joi').compile(schema), schema.body);
app.get('/v1/a', validate(rules.a), () => {});
app.post('/v1/b', validate(rules.b), () => {});`},
		"model exported whole": {
			"app.js":  "const m = require('mongoose');\nconst Thing = m.model('Thing', new m.Schema({ x: 'before' }));\nmodule.exports = Thing;",
			"main.js": "const Thing = require('./app');\nrequire('express')().get('/v1/a', () => Thing.find()).post('/v1/b', () => {});",
		},
		"prototype methods": {"app.js": start + `function Store() {}
Store.prototype.one = function () { return a(); };
Store.prototype.two = function () { return b(); };
var store = new Store();
app.get('/v1/a', function () { store.one(); }).post('/v1/b', function () { store.two(); });`},
		"untyped receiver": {"app.js": start + `class Orders { loadOrder() { return a(); } find() { return a(); } }
app.get('/v1/a', req => req.scope.orders.loadOrder());
app.post('/v1/b', async () => (await require('knex')('t')).find(b));`},
		"after a promise": {"app.js": start + `function mount(r) { r.get('/a', a); r.post('/b', b); return r; }
require('mongoose').connect().then(() => { app.use('/v1', mount(express.Router())); });`},
		"folder of routers": {
			"index.js": `const fs = require('fs'), path = require('path'), app = require('express')();
fs.readdirSync(path.join(__dirname, 'routes')).forEach(file => app.use('/v1/' + file.replace('.js', ''), require('./routes/' + file)));`,
			"app.js":      "exports.a = () => 'before';",
			"routes/a.js": "module.exports = require('express').Router().get('/', require('../app').a);",
			"routes/b.js": "module.exports = require('express').Router().post('/', () => {});",
		},
		"classes with a helper": {
			"app.js": "export class Service { one() { return 'before'; } two() {} }",
			"base.ts": `import { Router } from 'express';
export abstract class Base {
  private inner = Router();
  protected add(o: { method: string; path: string; handler: Function }) { this.inner[o.method](o.path, o.handler.bind(this)); }
  get router() { return this.inner; }
}`,
			"main.ts": `import express from 'express';
import { Base } from './base.js';
import { Service } from './app.js';
class Things extends Base {
  constructor(private readonly things: Service) {
    super();
    this.add({ method: 'get', path: '/a', handler: this.a });
    this.add({ method: 'post', path: '/b', handler: this.b });
  }
  a() { return this.things.one(); }
  b = () => this.things.two();
}
enum Prefix { V1 = '/v1' }
export function build() { return express().use(Prefix.V1, new Things(new Service()).router); }`,
		},
		"aliases and re-exports": {
			"app.js":           "export default function () { return 'before'; }\nexport const two = () => {};",
			"tsconfig.json":    "{ // a comment\n\"extends\": \"./config/ts\", }",
			"config/ts.json":   `{"compilerOptions": {"baseUrl": "..", "paths": {"@lib/*": ["lib/*"]}}}`,
			"lib/all/index.ts": "export { default as one } from '../../app';\nexport * from '../../app';",
			"main.mts": `import express, { Router } from 'express';
import * as lib from '@lib/all';
const api = Router().get('/a', lib.one).post('/b', lib.two);
express().use('/v1', api).listen(80);`,
		},
		"prefix from the config package": {
			"config/default.json": `{"api": {"prefix": "/v1"}}`,
			"app.js":              start + "const config = require('config');\napp.use(config.get('api.prefix'), express.Router().get('/a', a).post('/b', b));",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			it.Routes(t, files, "GET /v1/a", "POST /v1/b")
			it.Run(t, files, []it.Case{{Name: "one route", Edits: edit("app.js", "'before'", "'after'"), Want: want("GET /v1/a")}})
		})
	}
}

func TestWhatCannotBeFollowedReachesEverything(t *testing.T) {
	const start = "const express = require('express');\nconst app = express();\napp.get('/ok', () => {});\n"
	change := edit("app.js", "'before'", "'after'")
	it.Run(t, nil, []it.Case{
		{Name: "computed path", Given: it.Files{"app.js": start + "app.get(/^ab+$/, () => 'before');"}, Edits: change, Broad: true},
		{
			Name: "router that nothing mounts", Given: it.Files{"app.js": start + "express.Router().get('/lost', () => 'before');"},
			Edits: change, Want: want("GET /lost"), Broad: true,
		},
		{Name: "another framework", Given: it.Files{"main.js": start, "app.js": "import Koa from 'koa';\nexport const h = () => 'before';"}, Edits: change, Broad: true},
		{Name: "an HTTP client is no router", Given: it.Files{"main.js": start, "app.js": "export const load = api => api.get('/x', 'before');"}, Edits: change},
		{
			Name: "cycles end", Edits: change, Want: want("GET /x"),
			Given: it.Files{"app.js": start + `const loop = require('./app');
function f(r) { r.use('/r', r); return f(r) + f(r); }
f(express.Router());
const o = { get self() { return this.self; } }; o.me = o; o.self;
class A extends A { constructor() { super(); new A(); } static x = new A(); }
const list = []; list.push(list); app.use(list);
app.get('/x', () => 'before');`},
		},
	})
}

func TestConstructorThatCallsNewOnItselfEnds(t *testing.T) {
	it.Routes(t, it.Files{"app.js": `const app = require('express')();
const notes = {};
app.get('/notes', (req, res) => res.json(new notes.Note('a', [])));
notes.Note = function (text, tags) {
  if (!(this instanceof notes.Note)) { return new notes.Note(text, tags); }
  this.text = text;
};
app.listen(3000);
`}, "GET /notes")
}
