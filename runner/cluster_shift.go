package runner

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"wf/internal/git"
	"wf/internal/proc"
	"wf/worktree"
)

// shift is what a worker holds for one run while that sends it calls.
type shift struct {
	store   worktree.Store
	courier *worktree.Courier
	convoy  *worktree.Convoy
	// calls and idle change under the worker's lock.
	calls atomic.Int64
	idle  *time.Timer

	mu sync.Mutex
	// executors has one for each config that the run has had: a resume may bring another.
	executors map[string]executor
	// branches holds those that a try has checked out.
	branches map[git.Branch]chan struct{}
}

// shiftLinger is how long a shift keeps its worktrees and processes for the run's next call.
const shiftLinger = time.Minute

// join gives the shift of the freight's run. The caller must leave it.
func (w *worker) join(load freight) (*shift, error) {
	if !filepath.IsLocal(load.Run) || filepath.Base(load.Run) != load.Run {
		return nil, fmt.Errorf("%q is not the name of a run", load.Run)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.machine == nil {
		if err := w.depot.Create(load.Base); err != nil {
			return nil, err
		}
		if err := w.open(); err != nil {
			return nil, err
		}
	}
	s := w.shifts[load.Run]
	if s == nil {
		w.endIdleShifts() // which frees their worktrees for this one
		store := worktree.Store{Repo: w.machine.ws.Repo, Run: load.Run}
		s = &shift{store: store, executors: map[string]executor{}, branches: map[git.Branch]chan struct{}{}}
		s.courier = store.NewCourier(w.remote, worktree.WorkerSide, load.Base, func() int { return int(s.calls.Load()) })
		s.convoy = worktree.NewConvoy(s.courier)
		w.shifts[load.Run] = s
	}
	if s.calls.Add(1); s.idle != nil {
		s.idle.Stop()
	}
	return s, nil
}

func (w *worker) leave(s *shift) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if s.calls.Add(-1) > 0 {
		return
	}
	s.idle = time.AfterFunc(shiftLinger, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.endIdleShifts(); len(w.shifts) == 0 {
			_ = s.store.Tidy() // it is tried again after the next run
		}
	})
}

func (w *worker) endIdleShifts() {
	for run, s := range w.shifts {
		if s.calls.Load() > 0 {
			continue
		}
		delete(w.shifts, run)
		s.idle.Stop()
		s.convoy.Close()
		s.courier.Close()
		for _, e := range s.executors {
			e.pool.Close()
			_ = os.Remove(e.confinement.scratch) // unless a call left something
		}
		_ = s.store.DropRefs(s.store.HiddenRefs()) // the next start drops what stays
	}
}

// executor gives one with the run's setup, caches and submodules, and all else of the worker's own.
func (w *worker) executor(ctx context.Context, s *shift, o order, base git.ID) (executor, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := digest(slices.Concat([]string{o.Setup, string(base), fmt.Sprint(o.Caches == nil)}, o.Caches)...)
	for _, sub := range o.Submodules {
		key = digest(key, sub.Path)
	}
	if e, ok := s.executors[key]; ok {
		return e, nil
	}
	repo := s.store.Repo
	for _, err := range []error{w.depot.Refresh(ctx, repo), w.depot.SetBase(repo, base, o.UserBranch)} {
		if err != nil {
			w.Say(fmt.Sprintf("Calls of run %s may not see the repository's branches: %v", s.store.Run, err))
		}
	}
	m, config := *w.machine, *w.machine.Config
	m.Config, config.Setup, config.Caches, config.Concurrency = &config, o.Setup, o.Caches, w.slots
	e := executor{Machine: &m, confinement: m.newConfinement()}
	e.sandboxed = func() bool { return e.confinement.sandbox().Method != proc.Unconfined }
	var err error
	if e.pool, err = m.openPool(worktree.NoCheckout(repo, o.Submodules), w.slots, e.confinement); err != nil {
		return e, err
	}
	e.confinement.scratch = e.pool.ScratchDir(s.store.Run)
	if err := os.MkdirAll(e.confinement.scratch, 0o700); err != nil {
		return e, err
	}
	s.executors[key] = e
	return e, nil
}

// reserve waits for an earlier try that the server has given up on, but that still has the branch.
func (s *shift) reserve(branch git.Branch) (free func()) {
	mine := make(chan struct{})
	s.mu.Lock()
	earlier := s.branches[branch]
	s.branches[branch] = mine
	s.mu.Unlock()
	if earlier != nil {
		<-earlier
	}
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if close(mine); s.branches[branch] == mine {
			delete(s.branches, branch)
		}
	}
}
