package trace_test

import (
	"testing"

	"github.com/loadgate/loadgate/internal/impact/trace/tracetest"
)

func TestTemplates(t *testing.T) {
	site := files{
		"package.json": "{}",
		"app.js": `const app = require('express')();
app.get('/profile', (req, res) => res.render('api/github'));
app.get('/api/github', (req, res) => res.json({ provider: 'github' }));
app.get('/back', (req, res) => res.redirect('/api/github'));
app.get('/home', (req, res) => res.render('home.njk'));
app.listen(3000);
`,
		"views/api/github.pug":   "extends ../layout\n",
		"views/layout.pug":       "include parts/menu\n",
		"views/parts/menu.pug":   "include ../layout.pug\n",
		"views/home.njk":         `{% include "parts/row.njk" %}` + "\n",
		"views/parts/row.njk":    "row\n",
		"views/account/back.pug": "p back\n",
	}
	tracetest.Run(t, site, []tracetest.Case{
		{Name: "a URL or a word is not its name", Edits: add("views/api/github.pug"), Want: []string{"GET /profile"}},
		{Name: "named only like a route", Edits: add("views/account/back.pug"), Broad: true},
		{Name: "included by a layout", Edits: add("views/parts/menu.pug"), Want: []string{"GET /profile"}},
		{Name: "included with its extension", Edits: add("views/parts/row.njk"), Want: []string{"GET /home"}},
	})
}
