package worktree

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"wf/internal/git"
)

// A submodule in a pooled worktree is a linked worktree of the checkout's own
// copy of it. That needs no network, and a commit made in it is in the user's
// submodule at once.

// withSubmodule runs fn on the checkout's repository for a submodule, if it has one.
func withSubmodule(repo *git.Repo, sub string, fn func(*git.Repo) error) error {
	source := git.OpenNested(filepath.Join(repo.Checkout.Dir, sub))
	if source == nil {
		return nil
	}
	defer source.Close()
	return fn(source)
}

// inSubmodule says where an error happened, if there is one.
func inSubmodule(sub string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("submodule %s: %w", sub, err)
}

// descent walks on into the submodules that a submodule has at a commit.
type descent func(source *git.Repo, commit git.ID) error

// walkSubmodules visits the submodules of a tree in order, each by its path under prefix.
func walkSubmodules(repo *git.Repo, tree git.ID, prefix string, visit func(sub string, commit git.ID, descend descent) error) error {
	if entry, err := repo.Lookup(tree, ".gitmodules"); !entry.Exists() {
		return err
	}
	links, err := repo.Gitlinks(tree)
	for _, name := range slices.Sorted(maps.Keys(links)) {
		sub := path.Join(prefix, name)
		err = errors.Join(err, visit(sub, links[name], func(source *git.Repo, id git.ID) error {
			commit, err := source.ReadCommit(id)
			if err != nil {
				return err
			}
			return walkSubmodules(source, commit.Tree, sub, visit)
		}))
	}
	return err
}

// findSubmodules gives the git folder of each submodule that calls can see, nested ones too, by path.
func (p *Pool) findSubmodules() map[string]string {
	dirs := map[string]string{}
	for _, sub := range p.Checkout.sent {
		dirs[sub.Path] = filepath.Join(p.repo.Checkout.Dir, sub.Path, ".git")
	}
	if _, err := os.Lstat(filepath.Join(p.repo.Checkout.Dir, ".gitmodules")); err != nil {
		return dirs
	}
	// A fault shows when the submodule is checked out.
	head, _ := p.repo.ReadCommit(p.Checkout.Head)
	_ = walkSubmodules(p.repo, head.Tree, "", func(sub string, _ git.ID, descend descent) error {
		return withSubmodule(p.repo, sub, func(source *git.Repo) error {
			dirs[sub] = source.CommonDir
			head, _, _ := source.Checkout.Head()
			return descend(source, head)
		})
	})
	return dirs
}

// findLayout changes whenever one tree would be checked out differently, as with one more submodule initialised.
func (p *Pool) findLayout() git.ID {
	if len(p.submodules()) == 0 {
		return p.repo.Layout()
	}
	return p.repo.Hash(git.BlobObject, fmt.Appendf(nil, "%s %q", p.repo.Layout(), slices.Sorted(maps.Keys(p.submodules()))))
}

// checkSubmodules fails if the tip lacks one of the worktree's submodules,
// which is rare enough to cost a new worktree.
func (w *Worktree) checkSubmodules(tip Tip) error {
	for _, sub := range slices.Sorted(maps.Keys(w.Submodules)) {
		if _, nested := holder(w.Submodules, path.Dir(sub)); nested {
			continue
		}
		if entry, _ := w.pool.repo.Lookup(tip.Files, sub); entry.Mode != git.Gitlink {
			return errors.New("the tip lacks a submodule that the worktree has")
		}
	}
	return nil
}

// fillSubmodules checks out each submodule that is not as the tip says, and
// tells whether that or anything before it needs a scan.
func (w *Worktree) fillSubmodules(scan bool) (bool, error) {
	err := walkSubmodules(w.pool.repo, w.Files, "", func(sub string, commit git.ID, descend descent) error {
		if _, sparse := os.Lstat(filepath.Join(w.Dir, sub)); sparse != nil || w.pool.Checkout.withholds(sub) {
			return nil
		}
		return withSubmodule(w.pool.repo, sub, func(source *git.Repo) error {
			if w.Submodules[sub] != commit {
				scan, w.unsaved = true, true
				if err := w.checkOutSubmodule(source, sub, commit); err != nil {
					return fmt.Errorf("check out the submodule %s at %s (git submodule update fetches it): %w", sub, commit.Short(), err)
				}
			}
			if err := source.Shield(git.LinkedGitDir(filepath.Join(w.Dir, sub))); err != nil {
				return inSubmodule(sub, err)
			}
			return descend(source, commit)
		})
	})
	return scan, err
}

func (w *Worktree) checkOutSubmodule(source *git.Repo, sub string, commit git.ID) error {
	dir := filepath.Join(w.Dir, sub)
	linked, err := source.OpenWorktree(dir, git.LinkedGitDir(dir))
	if err != nil {
		unlock, err := lockWorktreeList(w.pool.repo)
		if err != nil {
			return err
		}
		defer unlock()
		if err := RemoveAll(dir); err != nil {
			return err
		}
		if linked, err = source.AddWorktree(dir, commit); err != nil {
			return err
		}
	}
	w.Submodules[sub] = commit
	return linked.Reset(commit)
}

// removeSubmodules makes the user's submodules forget this worktree.
func (w *Worktree) removeSubmodules() {
	for sub := range w.Submodules {
		_ = withSubmodule(w.pool.repo, sub, func(source *git.Repo) error {
			dir := filepath.Join(w.Dir, sub)
			linked, err := source.OpenWorktree(dir, git.LinkedGitDir(dir))
			if err != nil {
				return err
			}
			return linked.Unregister()
		})
	}
}

// saveRepositories keeps the work in repositories inside the worktree.
func (c *capture) saveRepositories() error {
	written := map[string]bool{}
	for _, p := range slices.Sorted(maps.Keys(c.found)) {
		f := c.found[p]
		if sub, inside := holder(c.Submodules, p); inside {
			written[sub] = written[sub] || !f.unchanged
		} else if f.kind == nestedGit {
			if err := c.saveNested(p); err != nil {
				return err
			}
		}
	}
	for _, sub := range slices.Sorted(maps.Keys(c.Submodules)) {
		if err := c.saveSubmodule(sub, written[sub]); err != nil {
			return inSubmodule(sub, err)
		}
	}
	return nil
}

// saveSubmodule puts what the call did in a submodule on a branch there.
func (c *capture) saveSubmodule(sub string, written bool) error {
	dir := filepath.Join(c.Dir, sub)
	if !written && git.DetachedAt(git.LinkedGitDir(dir)) == c.Submodules[sub] {
		return nil
	}
	c.Stale[sub] = true
	_, nested := holder(c.Submodules, path.Dir(sub))
	repo := git.OpenNested(dir)
	if repo == nil {
		if _, err := os.Lstat(dir); err != nil && !nested {
			c.links[sub] = ""
		}
		return nil
	}
	defer repo.Close()
	head, _, err := repo.Checkout.Head()
	if err != nil {
		return err
	}
	tip, err := CommitTip(repo, head)
	if err != nil {
		return err
	}
	tree, err := repo.Checkout.StageAll()
	if err != nil {
		return err
	}
	if tree != tip.Files {
		if tip.Commit, err = repo.WriteCommit(git.OwnCommit(tree, []git.ID{head}, time.Now().Unix(), c.job.message(nil))); err != nil {
			return err
		}
		c.note("The call left uncommitted changes in the submodule %s. They are on its branch %s, and do not join.", sub, c.job.Branch)
	}
	if tip.Commit == c.Submodules[sub] {
		return nil
	}
	if !nested {
		c.links[sub] = head
	}
	c.change.Submodules = append(c.change.Submodules, Submodule{Path: sub, Commit: tip.Commit})
	return repo.UpdateRefs(git.RefUpdate{Ref: c.job.Branch.Ref(), New: tip.Commit})
}

// eachBranch runs fn on each repository in which a change has a branch, the top one first.
func eachBranch(repo *git.Repo, change Change, fn func(*git.Repo, git.ID) error) (err error) {
	if change.Branch != "" {
		err = fn(repo, change.Tip.Commit)
	}
	for _, sub := range change.Submodules {
		err = errors.Join(err, withSubmodule(repo, sub.Path, func(source *git.Repo) error { return fn(source, sub.Commit) }))
	}
	return err
}

// RenameBranch gives a change's branch another name, in the submodules too.
func (s Store) RenameBranch(change Change, from, to git.Branch) error {
	return eachBranch(s.Repo, change, func(in *git.Repo, commit git.ID) error {
		return in.UpdateRefs(git.RefUpdate{Ref: to.Ref(), New: commit}, git.RefUpdate{Ref: from.Ref()})
	})
}

// saveNested moves aside the history of a repository that the call made. As
// with git add, one that has a commit becomes a gitlink; its files are carried.
func (c *capture) saveNested(dotGit string) error {
	dir := path.Dir(dotGit)
	tracked, err := c.repo.Lookup(c.left.Index, dir)
	if err != nil {
		return err
	}
	if head := nestedHead(filepath.Join(c.Dir, dir)); head != "" && dir != "." && tracked.Mode != git.Dir {
		if ignored, err := c.git.Ignored([]string{dir}); err != nil || !ignored[0] {
			c.links[dir] = head
		}
	}
	if info, err := os.Lstat(filepath.Join(c.Dir, dotGit)); err != nil || !info.IsDir() {
		return nil
	}
	to := filepath.Join(c.job.Aside, dotGit)
	c.note("The call made a repository in %s. Its history is kept in %s, and later calls see only its files.", dir, to)
	return move(filepath.Join(c.Dir, dotGit), to)
}
