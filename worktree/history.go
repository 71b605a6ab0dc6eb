package worktree

import (
	"slices"
	"sync"

	"wf/internal/git"
)

// History finds work in a branch by its content, however it got there: by a
// merge, a rebase, a cherry-pick or a squash. It reads each commit at most once,
// however many runs ask. It is not safe for concurrent use.
type History struct {
	repo *git.Repo
	head git.ID
	// Tree gives the files at head.
	Tree func() (git.ID, error)
	// latest are the commits that are looked into, the newest first. If git
	// cannot list them, work is found at head or not at all.
	latest func() []git.ID
	read   map[git.ID]bool
	// touching holds, for each path, the commits among those read that changed it.
	touching map[string][]git.ID
}

// searched bounds how many commits a History looks into.
const searched = 2000

// NewHistory reads nothing yet.
func NewHistory(repo *git.Repo, head git.ID) *History {
	latest := func() []git.ID { ids, _ := repo.Latest(head, searched); return ids }
	tree := func() (git.ID, error) { commit, err := repo.ReadCommit(head); return commit.Tree, err }
	return &History{repo, head, sync.OnceValues(tree), sync.OnceValue(latest), map[git.ID]bool{}, map[string][]git.ID{}}
}

// Reaches tells whether the branch has a commit.
func (h *History) Reaches(commit git.ID) bool {
	return commit == h.head || slices.Contains(h.latest(), commit) || h.repo.IsAncestor(commit, h.head)
}

// readBackTo need not read what stands after base in the list: if a later merge
// brought any of that in, the merge shows the change too.
func (h *History) readBackTo(base git.ID) {
	if base == h.head || h.read[base] {
		return
	}
	for _, id := range h.latest()[len(h.read):] {
		if id == base {
			return
		}
		h.read[id] = true
		for _, c := range h.changes(id) {
			h.touching[c.Path] = append(h.touching[c.Path], id)
		}
	}
}

// changes gives nothing for a root, or the edge of a shallow clone.
func (h *History) changes(id git.ID) []git.Change {
	commit, err := h.repo.ReadCommit(id)
	if err != nil || len(commit.Parents) == 0 {
		return nil
	}
	parent, err := h.repo.ReadCommit(commit.Parents[0])
	if err != nil {
		return nil
	}
	changes, _ := h.repo.Diff(parent.Tree, commit.Tree)
	return changes
}

// Spares tells that the branch has a path as the tree from does, and has not changed it since base.
// Then it has no work that changes that path of from, which Has would take longer to find.
func (h *History) Spares(from git.ID, path string, base git.ID) bool {
	tree, err := h.Tree()
	if err != nil || !h.repo.Agree(tree, from, []string{path}) {
		return false
	}
	h.readBackTo(base)
	return h.touching[path] == nil
}

// Has tells whether merging the work would change nothing, now or at one of the commits since base.
func (h *History) Has(work Work, base git.ID) bool {
	changes, err := h.repo.Diff(work.From.Files, work.To.Files)
	if err != nil || len(changes) == 0 {
		return false
	}
	holds := func(id git.ID) bool {
		commit, err := h.repo.ReadCommit(id)
		if err != nil {
			return false
		}
		e := h.repo.Edit(commit.Tree)
		untouched := func(c git.Change) bool { now, _ := e.Get(c.Path); return now == c.From }
		if slices.ContainsFunc(changes, untouched) {
			return false
		}
		merged, err := work.Onto(h.repo, commit.Tree)
		return err == nil && merged == commit.Tree
	}
	if holds(h.head) {
		return true
	}
	h.readBackTo(base)
	return slices.ContainsFunc(h.touching[changes[0].Path], func(id git.ID) bool { return holds(id) && !h.repo.IsAncestor(id, base) })
}
