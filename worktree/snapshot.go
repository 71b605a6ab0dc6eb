package worktree

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"wf/internal/git"
)

// Checkout is the user's checkout at one moment.
type Checkout struct {
	repo *git.Repo
	git.Status
	// sent stands, on a worker, for the submodules that the user has initialised.
	sent []Submodule
}

// Inspect looks at the checkout and changes nothing in it.
func Inspect(repo *git.Repo) (*Checkout, error) {
	status, err := repo.Checkout.Status()
	if err != nil {
		return nil, err
	}
	if status.Head == "" {
		return nil, errors.New("this repository has no commit yet; make one first: git commit --allow-empty -m 'Start'")
	}
	return &Checkout{repo: repo, Status: status}, nil
}

// NoCheckout stands for the checkout of a repository that has only objects and worktrees, as a worker's does.
func NoCheckout(repo *git.Repo, sent []Submodule) *Checkout { return &Checkout{repo: repo, sent: sent} }

// withholds is true of a submodule that a worker has, if at all, only from another run.
func (c *Checkout) withholds(sub string) bool {
	return c.Head == "" && !slices.ContainsFunc(c.sent, func(s Submodule) bool { return s.Path == sub })
}

// Omissions says, a sentence each, what a snapshot cannot hold.
func (c *Checkout) Omissions() []string {
	var notes []string
	for _, path := range c.Submodules {
		notes = append(notes, fmt.Sprintf("Calls do not see the uncommitted changes inside the submodule %s; commit them there first.", path))
	}
	for _, path := range c.Nested {
		notes = append(notes, fmt.Sprintf("Calls do not see %s, which is a repository of its own and no submodule.", path))
	}
	return notes
}

// Snapshot stores HEAD with the staged, unstaged and untracked changes, and
// keeps it for the life of the run.
func (c *Checkout) Snapshot(s Store) (Tip, error) {
	if len(c.Unmerged) > 0 {
		return Tip{}, fmt.Errorf("%s has an unresolved conflict; finish or abort the merge or rebase (see git status), or start from a commit with --base HEAD", c.Unmerged[0])
	}
	var tip Tip
	err := s.Publish([]git.ID{c.Head}, func() ([]git.RefUpdate, error) {
		var err error
		if tip, err = c.Tip(); err != nil {
			return nil, err
		}
		anchor, err := tip.anchor(c.repo)
		return []git.RefUpdate{{Ref: s.HiddenRefs() + "base/" + string(anchor), New: anchor}}, err
	})
	return tip, err
}

// Tip stores the checkout's content, and keeps nothing from git gc.
func (c *Checkout) Tip() (Tip, error) {
	tip, err := CommitTip(c.repo, c.Head)
	if err != nil {
		return Tip{}, err
	}
	headTree := tip.Files
	e := c.repo.Edit(headTree)
	e.Apply(c.Staged)
	if tip.Index, err = e.Write(); err != nil {
		return Tip{}, err
	}

	e = c.repo.Edit(tip.Index)
	var files []git.Change
	for _, change := range c.Unstaged {
		switch change.To.Mode {
		case 0:
			e.Set(change.Path, git.Entry{})
		case git.Gitlink:
			if head := nestedHead(filepath.Join(c.repo.Checkout.Dir, change.Path)); head != "" {
				e.Set(change.Path, git.Entry{Mode: git.Gitlink, ID: head})
			}
		default:
			files = append(files, change)
		}
	}
	for _, path := range c.Untracked {
		files = append(files, git.Change{Path: path})
	}
	files = slices.DeleteFunc(files, func(f git.Change) bool { return !git.ValidPath(f.Path) })
	stored, err := c.repo.Checkout.StoreFiles(files, false)
	if err != nil {
		return Tip{}, fmt.Errorf("take a snapshot of the checkout: %w", err)
	}
	for i, file := range files {
		e.Set(file.Path, stored[i].Entry)
	}
	if tip.Files, err = e.Write(); err != nil || tip.Files == headTree {
		return tip, err
	}
	tip.Time = time.Now().Unix()
	tip.Commit, err = c.repo.WriteCommit(git.OwnCommit(tip.Files, []git.ID{c.Head}, tip.Time, "wf: uncommitted work in the checkout"))
	return tip, err
}

// CommitTip is a clean checkout of a commit.
func CommitTip(repo *git.Repo, id git.ID) (Tip, error) {
	commit, err := repo.ReadCommit(id)
	return Tip{Commit: id, Files: commit.Tree, Head: id, Index: commit.Tree, Time: commit.Committer.Unix()}, err
}

// nestedHead gives HEAD of the repository at dir, or "" if there is none.
func nestedHead(dir string) git.ID {
	nested := git.OpenNested(dir)
	if nested == nil {
		return ""
	}
	defer nested.Close()
	head, _, _ := nested.Checkout.Head()
	return head
}

// Isolate gives a tip with a clean status that holds the work between base and
// tip, and none of the user's uncommitted work. entangled lists the files in
// which the two cannot be told apart; those keep both.
func (s Store) Isolate(base, tip Tip) (clean Tip, entangled []string, err error) {
	clean, err = s.derive([]git.ID{tip.Commit}, func() (Tip, error) {
		// The calls' own commits may hold the user's work, if there is any.
		parent := tip.Head
		if base.Commit != base.Head {
			parent = base.Head
		}
		user, userErr := CommitTip(s.Repo, base.Head)
		clean, err := CommitTip(s.Repo, parent)
		if err := errors.Join(err, userErr); err != nil {
			return Tip{}, err
		}
		merged, err := s.MergePreferring(base.Files, user.Files, tip.Files, tip.Files)
		entangled, clean.Carried = merged.Conflicts, tip.Carried
		if err != nil || merged.Tree == clean.Files {
			return clean, err
		}
		// Dated by its parent, because Head counts in fingerprints.
		id, err := s.WriteCommit(git.OwnCommit(merged.Tree, []git.ID{parent}, clean.Time, "Earlier work of this workflow"))
		return Tip{Commit: id, Files: merged.Tree, Head: id, Index: merged.Tree, Carried: tip.Carried, Time: clean.Time}, err
	})
	return clean, entangled, err
}
