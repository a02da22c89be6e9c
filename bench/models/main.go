// Command models scores a model as loadgate's writer, auditor and pilot, by replaying stored runs. It
// starts no service. The models are those that LOADGATE_MODEL and LOADGATE_AUDITOR_MODEL name.
//
//	go run ./bench/models -data ~/.local/state/loadgate
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"

	"github.com/loadgate/loadgate/internal/llm"
)

func main() {
	data := flag.String("data", "", "a data folder that holds the journals of regressions")
	most := flag.Int("runs", 20, "the most runs to replay, newest first")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	models, err := llm.FromEnv(os.LookupEnv)
	if err == nil {
		err = evaluate(ctx, os.Stdout, models, *data, *most)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "models:", err)
		os.Exit(2)
	}
}

func evaluate(ctx context.Context, out io.Writer, models llm.Models, data string, most int) error {
	if models.Writer == nil {
		return errors.New("there is no model to score: set LOADGATE_MODEL_URL and LOADGATE_MODEL")
	}
	runs, err := regressions(ctx, data, most)
	if err != nil {
		return err
	}
	var total score
	for _, stored := range runs {
		fmt.Fprintf(out, "%s: %s\n", stored.id, stored.report.Headline())
		total.write(ctx, out, models.Writer, stored.report)
		total.audit(ctx, out, models.Auditor, stored.report)
		if err := total.fly(ctx, models.Writer, stored); err != nil {
			return err
		}
	}
	total.print(out)
	return nil
}
