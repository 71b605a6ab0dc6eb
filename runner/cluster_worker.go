package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"wf/internal/git"
	"wf/internal/proc"
	"wf/journal"
	"wf/runner/cluster"
	"wf/worktree"
)

// WorkRequest describes a worker. Of its Settings, only those of a cluster count,
// with Concurrency and AllowFull.
type WorkRequest struct {
	Settings journal.Settings
	// Grace is how long calls may go on once the worker is told to stop.
	Grace time.Duration
	// Say gets a line for the worker's log, from any goroutine.
	Say func(line string)
}

// worker carries out the calls of any number of runs, in a repository of its own.
type worker struct {
	WorkRequest
	venue
	options Options
	slots   int
	depot   *worktree.Depot

	mu sync.Mutex
	// machine is nil until the depot has a repository, whose kind the first call tells.
	machine *Machine
	shifts  map[string]*shift
}

// Work takes calls from a cluster until ctx ends, and returns when each has been
// finished or handed back. It reads the user's config, and nothing at opts.Dir.
func Work(ctx context.Context, opts Options, req WorkRequest) error {
	opts, err := opts.complete()
	if err == nil {
		_, err = git.CheckVersion()
	}
	if err != nil {
		return err
	}
	m, err := (&Workspace{Library: NewLibrary("", opts), env: git.WithoutLocation(opts.Env), plugged: opts.Backends}).Machine()
	if err != nil {
		return err
	}
	w := &worker{WorkRequest: req, options: opts, slots: cmp.Or(req.Settings.Concurrency, m.Config.Concurrency), shifts: map[string]*shift{}}
	if cmp.Or(req.Settings.Cluster, m.Config.Cluster, journal.NoCluster) == journal.NoCluster {
		return errors.New("which cluster? Name its Temporal server and its git remote: wf worker --cluster HOST:PORT --remote URL")
	}
	if w.venue, err = m.chooseVenue(&w.Settings); err != nil {
		return err
	}
	cache := m.ws.getenv("XDG_CACHE_HOME")
	if !filepath.IsAbs(cache) {
		if cache, err = os.UserCacheDir(); err != nil {
			return fmt.Errorf("there is no place for the worker's repository: %w", err)
		}
	}
	if err := w.checkRemote(ctx, "/"); err != nil {
		return err
	}
	if w.depot, err = worktree.ClaimDepot(filepath.Join(cache, "wf"), w.remote); err != nil {
		return err
	}
	defer w.close()
	if w.depot.Exists() {
		if err := w.open(); err != nil {
			return err
		}
	}
	if m.SandboxMethod() == proc.Unconfined {
		w.Say("Nothing here confines calls but a back end's own sandbox; wf doctor says why.")
	}
	member := m.asMember(w.slots, req.Settings.AllowFull)
	return (&cluster.Worker{Member: member, Handle: w.handle, Grace: req.Grace, Warn: w.Say, Ready: func(name string, t cluster.Target) {
		w.Say(fmt.Sprintf("Worker %s takes %d calls at once from the task queue %s (namespace %s at %s), with files through %s. Back ends: %s.",
			name, w.slots, t.Queue, t.Namespace, t.Address, w.remote, member.BackendNames()))
	}}).Serve(ctx, w.Target)
}

func (m *Machine) asMember(slots int, allowFull bool) cluster.Member {
	member := cluster.Member{Version: clusterVersion(), Slots: slots, AllowsFull: allowFull || m.Config.AllowFull}
	for _, name := range m.usable() {
		if entry, err := m.Catalog.Get(name); err == nil {
			at := len(member.Backends)
			if name == m.Config.Backend {
				at = 0
			}
			member.Backends = slices.Insert(member.Backends, at, cluster.Backend{Name: name, Type: entry.Type, Priced: tellsCost(entry), CanAsk: entry.CanAsk})
		}
	}
	return member
}

// open opens the depot's repository, and saves what a killed worker left in it.
func (w *worker) open() error {
	if err := w.depot.Configure(); err != nil {
		return err
	}
	opts := w.options
	opts.Dir = w.depot.Dir
	ws, err := Open(opts)
	if err != nil {
		return err
	}
	m, err := ws.Machine()
	pool, poolErr := ws.PoolDir()
	if err = cmp.Or(err, poolErr); err != nil {
		ws.Close()
		return err
	}
	w.machine = m
	m.hide(w.remote.Secret())
	if pool, err = filepath.EvalSymlinks(pool); err == nil {
		if err := w.depot.Rescue(ws.Repo, pool, w.tellKept); err != nil {
			w.Say("Not all that an earlier worker left could be saved: " + err.Error())
		}
	}
	return nil
}

func (w *worker) tellKept(job worktree.Job, kept git.Branch) {
	w.Say(fmt.Sprintf("%s did not reach its run. What it wrote is on the branch %s in %s", jobName(job), kept, w.depot.Dir))
}

func jobName(job worktree.Job) string {
	return fmt.Sprintf("Call %d (%s) of run %s", job.Call, job.Title, job.Run)
}

func (w *worker) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.endIdleShifts()
	if w.machine != nil {
		w.machine.ws.Close()
	}
	w.depot.Close()
}
