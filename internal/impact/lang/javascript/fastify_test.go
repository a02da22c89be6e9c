package javascript_test

import (
	"testing"

	it "github.com/loadgate/loadgate/internal/impact/trace/tracetest"
)

var library = it.Files{
	"server.ts": `import Fastify from 'fastify';
import db from './db';
import books from './books';
export async function build() {
  const app = Fastify({ bodyLimit: 100 }).withTypeProvider();
  await app.register(db);
  app.addHook('onRequest', async () => 'trace');
  app.addSchema({ $id: 'book', required: ['title'] });
  app.register(books, { prefix: '/v1/books' });
  app.register(async (admin) => {
    admin.addHook('preHandler', admin.authenticate);
    admin.delete('/cache', async () => 'cleared');
  }, { prefix: '/admin' });
  app.register(import('./health'));
  return app;
}
`,
	"db.ts": `import fp from 'fastify-plugin';
function createShelf() {
  return { list() { return 'all'; }, find(id: string) { return 'one'; } };
}
export default fp(async (fastify) => {
  fastify.decorate('shelf', createShelf());
  fastify.decorate('authenticate', async () => 'token');
});
`,
	"books.ts": `import type { FastifyInstance } from 'fastify';
interface Query { page: number }
export default async function (fastify: FastifyInstance) {
  const { shelf } = fastify;
  const schemas = { list: { querystring: { limit: 10 } }, create: { body: { $ref: 'book#' } } };
  fastify.get<{ Querystring: Query }>('/', { schema: schemas.list }, async () => shelf.list());
  fastify.route({ method: ['PUT', 'PATCH'], url: '/:id', handler: update });
  fastify.post('/', { schema: schemas.create, handler: async () => 'made' });
  async function update(request) { return request.server.shelf.find(request.params.id); }
}
`,
	"health.ts": "export default async (app) => { app.get('/health', async () => 'ok'); };\n",
}

func TestFastify(t *testing.T) {
	it.Routes(t, library, "GET /v1/books", "POST /v1/books", "PUT /v1/books/{id}", "PATCH /v1/books/{id}", "DELETE /admin/cache", "GET /health")
	it.Run(t, library, []it.Case{
		{Name: "handler in options", Edits: edit("books.ts", "'made'", "'new'"), Want: want("POST /v1/books")},
		{Name: "method of a decoration", Edits: edit("db.ts", "'all'", "'some'"), Want: want("GET /v1/books")},
		{Name: "decoration through the request", Edits: edit("db.ts", "'one'", "'two'"), Want: want("PUT /v1/books/{id}", "PATCH /v1/books/{id}")},
		{Name: "schema", Edits: edit("books.ts", "limit: 10", "limit: 99"), Want: want("GET /v1/books")},
		{Name: "shared schema", Edits: edit("server.ts", "'title'", "'name'"), Want: want("POST /v1/books")},
		{Name: "hook of one plugin", Edits: edit("db.ts", "'token'", "'key'"), Want: want("DELETE /admin/cache")},
		{Name: "global hook", Edits: edit("server.ts", "'trace'", "'log'"), Broad: true},
		{Name: "server options", Edits: edit("server.ts", "100", "1"), Broad: true},
		{Name: "types alone", Edits: edit("books.ts", "page: number", "page?: string")},
		{Name: "new route", Edits: edit("books.ts", "  async function update", "  fastify.get('/top', () => 1);\n  async function update"), Want: want("GET /v1/books/top")},
	})
}

var autoloaded = it.Files{
	"app.js": `const path = require('node:path');
const AutoLoad = require('@fastify/autoload');
module.exports = async function (fastify, opts) {
  fastify.register(AutoLoad, { dir: path.join(__dirname, 'plugins') });
  fastify.register(AutoLoad, { dir: path.join(__dirname, 'routes'), autoHooks: true, routeParams: true, options: { prefix: '/api' } });
};
`,
	"plugins/clock.js":          "module.exports = require('fastify-plugin')(async f => { f.decorate('now', () => 'noon'); });\n",
	"plugins/limit.mjs":         "import limit from '@fastify/rate-limit';\nexport const autoConfig = { max: 100 };\nexport default limit;\n",
	"routes/root.js":            "module.exports = async function (f) { f.get('/time', () => f.now()); };\n",
	"routes/legacy.js":          "module.exports = async function (f) { f.get('/ping', () => 1); };\nmodule.exports.autoPrefix = '/old';\n",
	"routes/users/index.js":     "module.exports = async function (f) { f.get('/', () => 'users'); };\n",
	"routes/users/autohooks.js": "module.exports = async function (f) { f.addHook('onRequest', () => 'check'); };\n",
	"routes/users/_id/show.js":  "module.exports = async function (f) { f.get('/', () => 'user'); };\n",
}

func TestFastifyAutoload(t *testing.T) {
	it.Routes(t, autoloaded, "GET /api/time", "GET /api/old/ping", "GET /api/users", "GET /api/users/{id}")
	it.Run(t, autoloaded, []it.Case{
		{Name: "plugin", Edits: edit("plugins/clock.js", "'noon'", "'dusk'"), Want: want("GET /api/time")},
		{Name: "hooks of a folder", Edits: edit("routes/users/autohooks.js", "'check'", "'skip'"), Want: want("GET /api/users")},
		{Name: "settings of a package's plugin", Edits: edit("plugins/limit.mjs", "100", "5"), Broad: true},
		{Name: "new file", Edits: edit("routes/tags/index.js", "", "module.exports = async f => { f.get('/', () => 1); };"), Want: want("GET /api/tags")},
	})
}

func TestOperationIDs(t *testing.T) {
	const spec = "openapi: 3.0.0\npaths:\n  /pets:\n    get: {operationId: listPets}\n    post:\n      operationId: add-pet\n"
	const functions = "exports.listPets = () => 'before';\nexports.addPet = () => 1;\nexports.helper = () => 2;\n"
	for name, server := range map[string]string{
		"openapi-backend":           "const { OpenAPIBackend } = require('openapi-backend');\nnew OpenAPIBackend({}).register(require('./handlers/pets'));",
		"fastify-openapi-glue":      "require('fastify')().register(require('fastify-openapi-glue'), { serviceHandlers: require('./handlers/pets') });",
		"express-openapi-validator": "require('express')().use(require('express-openapi-validator').middleware({ operationHandlers: __dirname + '/handlers' }));",
	} {
		t.Run(name, func(t *testing.T) {
			files := it.Files{"openapi.yaml": spec, "handlers/pets.js": functions, "server.js": server}
			it.Routes(t, files, "op:listPets", "op:addPet")
			it.Run(t, files, []it.Case{{Name: "one handler", Edits: edit("handlers/pets.js", "'before'", "'after'"), Want: want("op:listPets")}})
		})
	}
}
