package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"wf/internal/git"
	"wf/internal/ui"
	"wf/runner"
	"wf/worktree"
)

// diffRow is one branch in wf diff --json.
type diffRow struct {
	Name      string   `json:"name"`
	From      git.ID   `json:"from"`
	To        git.ID   `json:"to"`
	Files     []string `json:"files"`
	Artifacts []string `json:"artifacts"`
}

func (a *app) diffCommand() *cli.Command {
	return &cli.Command{
		Name: "diff", Usage: "Show what a run, or some of its calls, changed", ArgsUsage: "[RUN] [CALL…]",
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "all", Usage: "also show the isolated calls"},
			&cli.BoolFlag{Name: "stat", Usage: "show only how much each file changed"},
			&cli.BoolFlag{Name: "name-only", Usage: "show only the files' names"},
			jsonFlag(),
		},
		Action: func(c *cli.Context) error {
			rv, calls, err := a.loadReview(c)
			if err != nil {
				return err
			}
			works, err := rv.Changes(calls, c.Bool("all"))
			if err != nil {
				return err
			}
			if c.Bool("json") {
				return a.diffJSON(works)
			}
			works = slices.DeleteFunc(works, worktree.Work.Empty)
			if len(works) == 0 {
				a.err.Say(ui.Plain, "No changes to show in run %s.", rv.State.Run)
			}
			for _, work := range works {
				if len(works) > 1 {
					a.out.Say(ui.Yellow, "# %s", work.Name)
				}
				if err := a.printPatch(rv, work, git.PatchOptions{Stat: c.Bool("stat"), NamesOnly: c.Bool("name-only")}); err != nil {
					return exitError{exitFailed, err}
				}
			}
			return nil
		},
	}
}

// printPatch gives a pipe git's very bytes, but for keys, for git apply to read. A
// person gets colour, no control characters, and a summary of what is too large.
func (a *app) printPatch(rv *runner.Review, work worktree.Work, opts git.PatchOptions) error {
	if !a.out.Terminal {
		opts.Binary = true // so that git apply can take it
		redacted, err := rv.WritePatch(a.out, work, opts)
		if redacted {
			a.err.Say(ui.Yellow, "The patch of %s has [redacted] where the files have one of your provider keys.", work.Name)
		}
		return err
	}
	if opts == (git.PatchOptions{}) {
		files, err := rv.FileDiffs(work, ui.PatchBudget)
		return errors.Join(err, a.out.Patch(files))
	}
	var list strings.Builder
	_, err := rv.WritePatch(&list, work, opts)
	a.out.Say(ui.Plain, "%s", strings.TrimSuffix(list.String(), "\n"))
	return err
}

func (a *app) diffJSON(works []worktree.Work) error {
	rows := make([]diffRow, len(works))
	for i, work := range works {
		files, artifacts, err := worktree.ChangedPaths(a.ws.Repo, work.From, work.To)
		if err != nil {
			return exitError{exitFailed, err}
		}
		rows[i] = diffRow{work.Name, work.From.Commit, work.To.Commit, files, artifacts}
	}
	return a.out.JSON(rows)
}
