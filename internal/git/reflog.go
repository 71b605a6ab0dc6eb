package git

import (
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// Visits lists where HEAD has been, newest first, up to limit entries. A move
// of the branch shows only if it was made in this worktree.
func (w *Worktree) Visits(limit int) []Visit { return w.reflog("HEAD", limit) }

// SetByHand tells whether a bare git update-ref, which gives no reason, last moved the branch, and to that commit.
func (r *Repo) SetByHand(branch Branch, to ID) bool {
	last := r.Checkout.reflog(branch.Ref(), 1)
	return len(last) > 0 && last[0].Commit == to && last[0].reason == ""
}

func (w *Worktree) reflog(ref string, limit int) []Visit {
	out, _ := w.git("log", "--walk-reflogs", "--no-show-signature", "--max-count="+strconv.Itoa(limit), "--format=%H %gs", ref, "--").output()
	var visits []Visit
	for line := range strings.Lines(out) {
		id, action, _ := strings.Cut(strings.TrimSpace(line), " ")
		visit := Visit{Commit: ID(id), reason: action}
		if strings.HasPrefix(action, "checkout: moving from ") {
			visit.CheckedOut = Branch(action[strings.LastIndexByte(action, ' ')+1:])
		}
		visits = append(visits, visit)
	}
	return visits
}

// Visit is one entry of a reflog.
type Visit struct {
	Commit     ID
	CheckedOut Branch // what a checkout moved to, if it was one
	reason     string
}

// BranchesSince lists the branches made since a time, going by their reflogs,
// which wf's own branches lack. It finds none in a reftable repository.
func (r *Repo) BranchesSince(since time.Time) []Branch {
	logs := filepath.Join(r.CommonDir, "logs", "refs", "heads") + "/"
	var branches []Branch
	_ = filepath.WalkDir(logs, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return nil
		}
		if info, err := entry.Info(); err != nil || info.ModTime().Before(since) {
			return nil
		}
		first, _, _ := strings.Cut(readFile(path), "\n")
		who, action, _ := strings.Cut(first, "\t")
		if strings.HasPrefix(action, "branch: Created") && Signature(who).Unix() >= since.Unix() {
			branches = append(branches, Branch(strings.TrimPrefix(path, logs)))
		}
		return nil
	})
	return branches
}
