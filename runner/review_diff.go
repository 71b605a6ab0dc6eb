package runner

import (
	"errors"
	"io"

	"wf/internal/git"
	"wf/worktree"
)

// Changes gives the work of the calls named, or else the result's. With all, or
// where there is no result, it adds that of the isolated calls.
func (rv *Review) Changes(calls []string, all bool) ([]worktree.Work, error) {
	items, err := rv.Select(Selection{Calls: calls, All: all || len(calls) == 0 && rv.State.Result == nil})
	works := make([]worktree.Work, len(items))
	for i := 0; i < len(items) && err == nil; i++ {
		works[i], err = rv.Whole(items[i])
	}
	return works, err
}

// Diff gives an item's changes, as FileDiffs does.
func (rv *Review) Diff(it *Item, budget int) ([]git.FileDiff, error) {
	work, err := rv.Whole(it)
	if err != nil {
		return nil, err
	}
	return rv.FileDiffs(work, budget)
}

// FileDiffs gives a work's changes, with at most about budget bytes of patches, and no provider key.
func (rv *Review) FileDiffs(work worktree.Work, budget int) ([]git.FileDiff, error) {
	files, err := rv.ws.Repo.FileDiffs(work.From.Files, work.To.Files, budget)
	for _, file := range files {
		for i, line := range file.Hunks {
			file.Hunks[i] = string(rv.RedactFile([]byte(line)))
		}
	}
	return files, err
}

// WritePatch writes a work's changes as git diff does, and tells whether it had to blank out a provider key.
func (rv *Review) WritePatch(out io.Writer, work worktree.Work, opts git.PatchOptions) (redacted bool, err error) {
	c := &censor{out: out, keys: rv.ws.fileKeys()}
	err = errors.Join(rv.ws.Repo.WritePatch(c, work.From.Files, work.To.Files, opts), c.flush())
	return c.found, err
}

// RedactFile is that of the workspace.
func (rv *Review) RedactFile(data []byte) []byte { return rv.ws.RedactFile(data) }
