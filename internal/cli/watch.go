package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/repo/policy"
	"github.com/loadgate/loadgate/internal/run"
)

// watchInterval is long enough that the asking does not disturb a measurement.
const watchInterval = time.Second

func watchCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Run now, and again on each new commit",
		Long: `Runs as loadgate run does, and again whenever head moves, until Ctrl-C. A new commit replaces a
run that is under way. When head is the base branch itself, each commit is compared with the one
that was there when the watch began.`,
		Example: `  loadgate watch
  loadgate watch --base origin/release --format json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			w, err := newWatcher(cmd, flags)
			if err == nil {
				w.watch(cmd.Context())
			}
			return err
		},
	}
	flags.addFlags(cmd)
	flags.format.addFlag(cmd, "text", "markdown", "json")
	return cmd
}

type watcher struct {
	cmd     *cobra.Command
	flags   runFlags
	granted run.Options
	repo    *git.Repo
	// first is head when the watch began.
	first string
}

// newWatcher finds every mistake that no later commit could mend.
func newWatcher(cmd *cobra.Command, flags runFlags) (w *watcher, err error) {
	w = &watcher{cmd: cmd, flags: flags}
	if w.granted, err = localOptions(flags.repo); err != nil {
		return nil, err
	}
	if w.repo, err = git.Open(cmd.Context(), flags.repo); err != nil {
		return nil, err
	}
	if w.flags.change, err = flags.resolve(cmd); err != nil {
		return nil, err
	}
	commits, err := policy.Resolve(cmd.Context(), w.repo, w.flags.base, w.flags.head)
	w.first = commits.Head
	return w, err
}

func (w *watcher) watch(ctx context.Context) {
	for head := w.first; ctx.Err() == nil; {
		current, replace := context.WithCancel(ctx)
		ended := make(chan struct{})
		go func(head string) {
			defer close(ended)
			w.test(current, head)
		}(head)
		head = w.awaitOther(ctx, head)
		replace()
		<-ended
	}
}

func (w *watcher) test(ctx context.Context, head string) {
	stderr, flags := w.cmd.ErrOrStderr(), w.flags
	flags.head = head
	if tip, _ := w.repo.Resolve(ctx, flags.base); tip == head {
		flags.base = w.first
	}
	fmt.Fprintf(stderr, "testing %.12s\n", head)
	_, err := flags.run(ctx, w.cmd, w.granted)
	switch {
	case w.cmd.Context().Err() != nil:
		return
	case err != nil && ctx.Err() != nil:
		fmt.Fprintln(stderr, "stopped, since there is a newer commit")
		return
	case err != nil:
		fmt.Fprintln(stderr, "loadgate:", printable(err.Error()))
	}
	fmt.Fprintln(stderr, "waiting for a new commit; Ctrl-C ends the watch")
}

// awaitOther returns head once it has moved and come to rest, or anything once ctx has ended.
func (w *watcher) awaitOther(ctx context.Context, tested string) string {
	for tick := time.Tick(watchInterval); ; {
		select {
		case <-ctx.Done():
			return tested
		case <-tick:
			if head, err := w.repo.Resolve(ctx, w.flags.head); err == nil && head != tested && !w.repo.Rewriting() {
				return head
			}
		}
	}
}
