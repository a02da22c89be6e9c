package python

import (
	"strings"

	"github.com/loadgate/loadgate/internal/impact/graph"
	"github.com/loadgate/loadgate/internal/impact/syntax"
)

func (p *parser) importStatement(n *syntax.Node) {
	from := imported{file: p.file}
	if source := n.Get("module_name"); source != nil {
		from.level = strings.Count(source.Find("import_prefix").String(), ".")
		from.module = strings.TrimLeft(source.Text, ". ")
	}
	if n.Find("wildcard_import") != nil {
		p.file.imports, p.file.stars = append(p.file.imports, &from), append(p.file.stars, &from)
	}
	for _, item := range n.Children {
		if item.Field != "name" {
			continue
		}
		this, dotted, local := from, item.Text, firstPart(item.Text)
		if item.Kind == "aliased_import" {
			dotted, local = item.Get("name").String(), item.Get("alias").String()
		}
		if n.Kind == "import_statement" {
			this.module, this.first = dotted, item.Kind != "aliased_import"
		} else {
			this.name = dotted
		}
		source := this.module
		if this.first {
			source = local
		}
		u := &unit{def: graph.Def{
			Name: local, Kind: graph.Import, File: p.file.path, First: item.First, Last: item.Last,
			Hash: syntax.HashText(strings.Repeat(".", this.level), source, this.name),
		}}
		p.file.units, p.file.imports = append(p.file.units, u), append(p.file.imports, &this)
		p.bind(&binding{name: local, unit: u, imported: &this})
	}
}
