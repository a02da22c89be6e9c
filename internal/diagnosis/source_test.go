package diagnosis

import (
	"slices"
	"strings"
	"testing"
)

// In each source, F ends the line that starts the function, S the one that starts the statement, and X the line itself.
func TestStructureIsReadInEveryLanguage(t *testing.T) {
	t.Parallel()
	for _, source := range []string{
		"def make():\n    @app.get('/a')\n    async def show( F\n        x: int = 1,\n    ) -> Item:\n        with lock:\n            y = load( S\n                x, X\n            )",
		"@lru_cache SX\ndef rates(): F\n    pass",
		"func (s *Store) List(ctx context.Context) ([]Item, error) { F\n\tfor _, id := range ids() {\n\t\trun(Find{ S\n\t\t\tLimit: 3, X\n\t\t})\n\t}\n}",
		"func main() {\n\tmux.HandleFunc(\"GET /a\", func(w http.ResponseWriter, r *http.Request) { F\n\t\twork() SX\n\t})\n}",
		"const (\n\tsize = 3 SX\n)",
		"export class Service {\n  find( F\n    query = {},\n  ): Item[] {\n    items.forEach((item) => {\n      work(item) SX\n    })\n  }\n}",
		"class Service {\n  #get(name: string): Item { F\n    return all[name] SX\n  }\n}",
		"router.get('/a', auth, async (req, res) => { F\n  const rows = await Item.findAll({ S\n    limit: 3, X\n  });\n});",
		"class Owners {\n\t@GetMapping(\"/a\")\n\tPage<Owner> find(@Param(value = \"1\") int page, F\n\t\t\tModel model) {\n\t\ttry {\n\t\t\twork(); SX\n\t\t}\n\t}\n}",
		"public class Owners {\n\tprivate static final int SIZE = compute(3); SX\n}",
	} {
		file, marked := &sourceFile{functions: map[int]int{}}, map[rune]int{}
		var lines []string
		for i, text := range strings.Split(source, "\n") {
			code := strings.TrimRight(text, "FSX")
			for _, mark := range text[len(code):] {
				marked[mark] = i + 1
			}
			lines = append(lines, code)
		}
		file.setText("a.ts", strings.Join(lines, "\n"))
		if function, statement := file.function(marked['X']), file.statement(marked['X']); function != marked['F'] || statement != marked['S'] {
			t.Errorf("the function starts at %d and the statement at %d in:\n%s", function, statement, source)
		}
	}
}

func TestWhatALineDefines(t *testing.T) {
	t.Parallel()
	for code, want := range map[string][]string{
		"pool_size   = 3":  {"poolsize"},
		"rows, err := q()": {"rows", "err"},
		"private static final map<string, long> seen = of();": {"seen"},
		"const rounds: number = 12":                           {"rounds"},
		"spring.hikari.maximum-pool-size=2":                   {"maximumpoolsize"},
		`"marked": "^4.0.0",`:                                 {"marked"},
		"markdown==3.0":                                       {"markdown"},
		"github.com/yuin/goldmark v1.7.0":                     {"goldmark"},
		"for item in items:":                                  {"item"},
		"func (s *store) list() {":                            {"list"},
		"if size == 3 {":                                      nil,
		"work(limit=3)":                                       nil,
	} {
		if got := defines(code); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", code, got, want)
		}
	}
}
