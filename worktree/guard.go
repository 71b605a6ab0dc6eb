package worktree

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"wf/internal/git"
)

// branchGuard puts the user's branch back when a call moves it. No sandbox can
// prevent that, because a call must be able to write refs/heads.
type branchGuard struct {
	repo   *git.Repo
	branch git.Branch

	mu sync.Mutex
	at git.ID // where the user last left it
	// running holds the git folders of the calls that have yet to be checked.
	running map[string]bool
}

// watch is told of each call before it starts.
func (g *branchGuard) watch(call *git.Worktree) {
	if g.branch != "" {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.running[call.GitDir] = true
	}
}

// check looks at the branch after a call, which started at start and left HEAD
// at head, on the branch named on. It gives the commit that it took off the branch.
//
// A move that the user makes shows in the reflog of their own HEAD. One that
// does not, and leads to where this call has been, is this call's. One by
// update-ref that no call has a trace of falls to the last call that is running.
func (g *branchGuard) check(call *git.Worktree, start, head git.ID, on git.Branch) (git.ID, error) {
	if g.branch == "" {
		return "", nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.running, call.GitDir)
	now, err := g.repo.ReadRef(g.branch.Ref())
	if err != nil || now == g.at {
		return "", nil
	}
	if _, current, _ := g.repo.Checkout.Head(); current != g.branch {
		return "", nil // the user has left the branch, and a call may have it
	}
	if now == "" {
		return "", g.restore("the call", now)
	}
	last := g.repo.Checkout.Visits(1)
	// A reflog that lags behind lacks commits made with a tool that keeps none.
	if len(last) > 0 && (last[0].Commit == now || !g.repo.IsAncestor(last[0].Commit, g.at)) {
		g.at = last[0].Commit
	}
	// The user may be in the middle of a commit, with one of the two written.
	if again, _ := g.repo.ReadRef(g.branch.Ref()); g.at == now || again != now {
		return "", nil
	}
	visits := call.Visits(1000)
	tookIt := on == g.branch || slices.ContainsFunc(visits, func(v git.Visit) bool { return v.CheckedOut == g.branch })
	wasThere := now != start && (now == head || slices.ContainsFunc(visits, func(v git.Visit) bool { return v.Commit == now }))
	switch {
	case tookIt:
	case len(last) == 0:
		return "", nil // without the user's reflog, a call that merged their commit would look guilty
	case wasThere:
	case len(g.running) == 0 && g.repo.SetByHand(g.branch, now):
		return now, g.restore("this call, or one that ran beside it,", now)
	default:
		return "", nil
	}
	return now, g.restore("the call", now)
}

func (g *branchGuard) restore(who string, from git.ID) error {
	err := g.repo.UpdateRefs(git.RefUpdate{Ref: g.branch.Ref(), New: g.at, Old: from})
	return errors.Join(fmt.Errorf("%s moved your branch %s; wf put it back at %s", who, g.branch, g.at.Short()), err)
}
