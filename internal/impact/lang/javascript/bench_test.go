package javascript_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/impact/trace"
	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/repo/git/gittest"
)

const benchmarkMethod = `  async findN(id: string, options: { limit?: number } = {}): Promise<unknown[]> {
    const rows = await this.db.query('select * from things where id = $1', [id]);
    if (!rows.length) {
      throw new Error('no such thing: ' + id);
    }
    return rows
      .filter((row) => row.visible && row.owner !== id)
      .slice(0, options.limit ?? 20);
  }

`

// generated returns a service of about that many lines, in modules of ten routes each.
func generated(lines int) map[string]string {
	const methods, linesPerModule = 10, 136
	files := map[string]string{}
	main := "import express from 'express';\nconst app = express();\n"
	for i := range lines / linesPerModule {
		service := "export class ThingService {\n  constructor(private db: any) {}\n"
		routes := "import { Router } from 'express';\nimport { ThingService } from './service';\nconst things = new ThingService({});\nexport const router = Router();\n"
		for n := range methods {
			service += strings.Replace(benchmarkMethod, "N", fmt.Sprint(n), 1)
			routes += fmt.Sprintf("router.get('/%d/:id', async (req, res) => {\n  res.json(await things.find%[1]d(req.params.id));\n});\n", n)
		}
		files[fmt.Sprintf("m%d/service.ts", i)] = fmt.Sprintf("%s} // %d\n", service, i)
		files[fmt.Sprintf("m%d/routes.ts", i)] = fmt.Sprintf("%s// %d\n", routes, i)
		main += fmt.Sprintf("import { router as r%d } from './m%[1]d/routes';\napp.use('/m%[1]d', r%[1]d);\n", i)
	}
	files["main.ts"] = main
	return files
}

func BenchmarkAnalyze(b *testing.B) {
	for _, lines := range []int{20_000, 200_000} {
		b.Run(fmt.Sprint(lines, " lines"), func(b *testing.B) {
			files, source := generated(lines), gittest.New(b)
			base := source.Commit(files)
			head := source.Commit(map[string]string{"m0/service.ts": strings.Replace(files["m0/service.ts"], "?? 20", "?? 30", 1)})
			repo, err := git.Open(b.Context(), source.Dir)
			if err != nil {
				b.Fatal(err)
			}
			diff, err := repo.Diff(b.Context(), base, head)
			if err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				result, err := trace.Analyze(b.Context(), trace.Request{Diff: diff})
				if err != nil || len(result.Reached) != 1 {
					b.Fatalf("reached %d routes, want 1: %v", len(result.Reached), err)
				}
			}
		})
	}
}
