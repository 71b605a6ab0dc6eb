package worktree

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"wf/internal/git"
)

const runTrailer = "Wf-Run"

// readGitState never fails, because files must be saved whatever a call did to git.
func (w *Worktree) readGitState() gitState {
	repo, start := w.pool.repo, w.job.Start
	_ = os.MkdirAll(w.Dir, 0o777)
	head, branch, err := w.git.Head()
	if err != nil || head != start.Head && head != "" && !repo.Has(head) {
		head = ""
	}
	var own git.ID
	if branch != w.job.Branch {
		own, _ = repo.ReadRef(w.job.Branch.Ref())
	}
	left := gitState{Heads: []git.ID{cmp.Or(head, start.Head)}, Index: start.Index}
	taken, trespass := w.pool.guard.check(w.git, start.Head, head, branch)
	if trespass != nil {
		left.Trespass = trespass.Error()
	}
	for _, id := range []git.ID{own, taken} {
		if id != "" && id != start.Head && !repo.IsAncestor(id, left.Heads[0]) {
			left.Heads = append(left.Heads, id)
		}
	}
	if w.git.IndexTouched() {
		if left.Index, err = w.git.IndexTree(); err != nil {
			left.Index, left.Notes = start.Index, []string{"The call left an index that git cannot read; its files are saved, but not what it staged."}
		}
	}
	// A call can make its own worktree sparse, and then its settings differ.
	if w.git.IndexTouched() && repo.Sparse() || w.git.Settings() != w.Settings {
		left.Skipped, _ = w.git.Skipped()
	}
	_ = w.appendLease(lease{Git: &left})
	return left
}

// commit finishes the tip, and gives the ref updates that keep it.
func (c *capture) commit() ([]git.RefUpdate, error) {
	var err error
	if c.change.Tip.Index, err = c.withoutPlanted(c.start.Index, c.left.Index); err != nil {
		return nil, err
	}
	heads, messages, err := c.ownCommits(c.left.Heads)
	if err != nil {
		return nil, err
	}
	c.change.Tip.Head = heads[0]
	return c.change.seal(c.repo, c.job, heads, messages)
}

// message borrows from the call's own commits, if it made any.
func (j Job) message(own []string) string {
	body := j.Scope + j.Title
	if len(own) > 0 {
		body = strings.Join(own, "\n\n")
	}
	return body + "\n\n" + strings.Join(append([]string{runTrailer + ": " + j.Run}, j.Trailers...), "\n")
}

// lentMessages bounds how many commits lend their message, as after a pull.
const lentMessages = 20

// ownCommits gives the heads and the messages of the commits that the job
// made. Commits that hold something planted are made again without it.
func (c *capture) ownCommits(heads []git.ID) ([]git.ID, []string, error) {
	heads = slices.Clone(heads)
	if len(heads) == 1 && heads[0] == c.start.Head {
		return heads, nil, nil
	}
	ids, err := c.repo.Commits(heads, []git.ID{c.start.Head})
	if err != nil {
		return nil, nil, err
	}
	from, err := c.repo.ReadCommit(c.start.Head)
	if err != nil {
		return nil, nil, err
	}
	var messages []string
	remade := map[git.ID]git.ID{}
	for _, id := range ids {
		commit, err := c.repo.ReadCommit(id)
		if err != nil {
			return nil, nil, err
		}
		messages = append(messages, strings.TrimSpace(commit.Message))
		clean, err := c.withoutPlanted(from.Tree, commit.Tree)
		if err != nil {
			return nil, nil, err
		}
		differs := clean != commit.Tree
		for i, parent := range commit.Parents {
			differs = differs || remade[parent] != ""
			commit.Parents[i] = cmp.Or(remade[parent], parent)
		}
		if commit.Tree = clean; differs {
			if remade[id], err = c.repo.WriteCommit(commit); err != nil {
				return nil, nil, err
			}
		}
	}
	for i, head := range heads {
		heads[i] = cmp.Or(remade[head], head)
	}
	return heads, messages[max(0, len(messages)-lentMessages):], nil
}

// withoutPlanted takes out of tree what it adds to from that wf or setup wrote.
func (c *capture) withoutPlanted(from, tree git.ID) (git.ID, error) {
	if len(c.Warm)+len(c.Copies)+len(c.pool.ignored().copies) == 0 {
		return tree, nil
	}
	changes, err := c.repo.Diff(from, tree)
	if err != nil {
		return "", err
	}
	e := c.repo.Edit(tree)
	for _, change := range changes {
		if !change.From.Exists() && c.planted(change.Path) {
			e.Set(change.Path, git.Entry{})
		}
	}
	return e.Write()
}
