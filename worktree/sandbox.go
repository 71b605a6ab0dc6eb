package worktree

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"wf/internal/git"
	"wf/internal/proc"
)

func (w *Worktree) supervisor(confined bool) *proc.Supervisor {
	if w.supervisors[confined] == nil {
		opts := proc.SupervisorOptions{Mark: w.slot, Hold: w.lease}
		if confined && w.pool.Sandbox != nil {
			opts.Sandbox = w.pool.Sandbox()
			opts.Sandbox.Places = append(w.places(), opts.Sandbox.Places...)
		}
		if w.supervisors == nil {
			w.supervisors = map[bool]*proc.Supervisor{}
		}
		w.supervisors[confined] = proc.NewSupervisor(opts)
	}
	return w.supervisors[confined]
}

// explainRefusal tells why a command failed that met a read-only file system where the user knows of none.
func explainRefusal(stderr *proc.Capture) {
	for line := range strings.Lines(stderr.String()) {
		if strings.Contains(line, "ead-only file system") {
			fmt.Fprintf(stderr, "\nwf: the sandbox refused a write, and sandbox.write in your own config opens more folders: %.300s\n", strings.TrimSpace(line))
			return
		}
	}
}

// places opens the worktree, and what git needs to commit, branch, rebase and
// push from it. The git folder itself is open, because deleting any ref takes
// packed-refs.lock there.
func (w *Worktree) places() []proc.Place {
	repo := w.pool.repo
	var places []proc.Place
	add := func(open bool, dir string, names ...string) {
		for _, name := range names {
			places = append(places, proc.Place{Path: filepath.Join(dir, name), Open: open})
		}
	}
	refs := []string{"refs/heads", "refs/tags", "refs/remotes", "refs/notes", "logs/refs/heads", "logs/refs/remotes", "logs/refs/notes"}
	if repo.Reftable() {
		refs = []string{"reftable"}
	}
	for _, name := range append([]string{"hooks", "info"}, refs...) {
		_ = os.MkdirAll(filepath.Join(repo.CommonDir, name), 0o777) // only what exists can be opened or closed
	}

	add(false, repo.Checkout.Dir, ".")
	if filepath.Base(repo.CommonDir) == ".git" {
		add(false, repo.CommonDir, "..") // the main checkout, if the user's is a linked one
	}
	add(false, w.pool.Dir, "..")
	add(true, repo.CommonDir, ".")
	add(false, repo.CommonDir, "config", "config.worktree", "hooks", "info", "HEAD", "index", "refs", "logs", "worktrees", "wf")
	add(true, repo.CommonDir, refs...)
	add(true, w.GitDir, ".")
	add(true, w.slot, slotTree, slotTemp)
	for _, gitDir := range slices.Sorted(maps.Values(w.pool.submodules())) {
		add(true, gitDir, ".")
		add(false, gitDir, "config", "hooks", "HEAD", "index", git.ShieldDir+"/config")
	}
	return places
}
