package worktree

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/sourcegraph/conc"

	"wf/internal/git"
	"wf/internal/proc"
)

// Options configure a Pool.
type Options struct {
	// Dir holds the repository's worktrees. See PoolDir.
	Dir      string
	Checkout *Checkout
	// Size is the most worktrees that the pool uses at once, and Keep how many it may leave.
	Size, Keep int

	Setup  string
	Caches []string // nil for the defaults
	// Env is the environment of Setup.
	Env []string
	// Sandbox gives the method and the run's places. The pool adds each worktree's own.
	Sandbox func() proc.Sandbox
	// Tracking forces a way to find changes: "scan", or "notify" even in small trees.
	Tracking string
}

// PoolDir gives a repository's folder under wf's cache folder.
func PoolDir(cache string, repo *git.Repo) string {
	sum := sha256.Sum256([]byte(repo.CommonDir))
	return filepath.Join(cache, "pools", fmt.Sprintf("%x", sum[:5]))
}

// Pool lends worktrees to the calls of one run. Other runs share the folder,
// and a file lock gives each worktree to one of them. It is safe for concurrent use.
type Pool struct {
	Options
	repo    *git.Repo
	layout  func() git.ID
	ignored func() ignoredFiles
	primer  func() string
	guard   branchGuard

	submodules func() map[string]string

	mu      sync.Mutex
	idle    []*Worktree
	waiting []chan *Worktree // nil tells a waiter to look again
	open    int              // worktrees held or on the way
	opening int
	settled time.Time     // when the first was ready
	cost    time.Duration // what the first took
	debt    time.Duration // the waiting that one more worktree would have spared
	spare   int           // worktrees on disk that may be free
	files   int           // an estimate
}

// NewPool opens no worktree yet.
func NewPool(opts Options) (*Pool, error) {
	p := newPool(opts.Checkout.repo, opts)
	if err := os.MkdirAll(opts.Dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the folder for worktrees (XDG_CACHE_HOME moves it): %w", err)
	}
	var err error
	if p.Dir, err = filepath.EvalSymlinks(opts.Dir); err != nil {
		return nil, err
	}
	if within(p.Dir, p.repo.Checkout.Dir) {
		return nil, fmt.Errorf("the folder for worktrees, %s, lies inside the checkout; set XDG_CACHE_HOME to a folder outside it", p.Dir)
	}
	p.guard = branchGuard{repo: p.repo, branch: opts.Checkout.Branch, at: opts.Checkout.Head, running: map[string]bool{}}
	p.spare = len(slots(p.Dir))
	if index, err := os.Stat(filepath.Join(p.repo.Checkout.GitDir, "index")); err == nil {
		const bytesPerEntry = 100
		p.files = int(index.Size() / bytesPerEntry)
	}
	return p, nil
}

func newPool(repo *git.Repo, opts Options) *Pool {
	if opts.Caches == nil {
		opts.Caches = defaultCaches
	}
	p := &Pool{Options: opts, repo: repo}
	p.layout, p.submodules = sync.OnceValue(p.findLayout), sync.OnceValue(p.findSubmodules)
	p.ignored, p.primer = sync.OnceValue(p.findIgnored), sync.OnceValue(p.findPrimer)
	return p
}

func (p *Pool) notifies(entries int) bool {
	return p.Tracking == "notify" || p.Tracking != "scan" && max(entries, p.files) > scanFloor
}

// crowded tells whether there are so many worktrees that a supervisor's few
// megabytes matter more than the milliseconds that it takes to start one.
func (p *Pool) crowded() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.open > 2*keptWorktrees
}

// quickCall is the time below which a call is all CPU, and gains nothing from
// more worktrees than there are cores.
const quickCall = 10 * time.Millisecond

// patience is how long a call waits for a worktree before the pool gets
// another: about half of what that costs, less what calls have waited already.
func (p *Pool) patience() time.Duration {
	cost := p.cost
	if p.spare <= 0 {
		const checkOutOneFile = 60 * time.Microsecond
		cost = max(cost, time.Duration(p.files)*checkOutOneFile)
	}
	return min(cost/2, time.Second) - p.debt
}

// acquire gives a free worktree, or nil and the duty to open one.
func (p *Pool) acquire(ctx context.Context, job Job) (*Worktree, error) {
	since := time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	for {
		if w := p.takeIdle(job); w != nil {
			return w, nil
		}
		if p.settled.After(since) {
			since = p.settled
		}
		wait := p.patience() - time.Since(since)
		// Until one worktree is at work, nothing shows that one is too few.
		mayGrow := p.open < p.Size && p.opening < p.open
		if p.open == 0 || mayGrow && wait <= 0 {
			p.open, p.opening, p.spare, p.debt = p.open+1, p.opening+1, p.spare-1, 0
			return nil, nil
		}
		var impatience <-chan time.Time
		if mayGrow {
			impatience = time.After(wait)
		}
		if w := p.await(ctx, impatience); w != nil {
			return w, nil
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
	}
}

// await lets go of the lock until it is handed a worktree, or has reason to look again.
func (p *Pool) await(ctx context.Context, impatience <-chan time.Time) (w *Worktree) {
	turn := make(chan *Worktree, 1)
	p.waiting = append(p.waiting, turn)
	p.mu.Unlock()
	select {
	case w = <-turn:
	case <-impatience:
	case <-ctx.Done():
	}
	p.mu.Lock()
	p.waiting = slices.DeleteFunc(p.waiting, func(c chan *Worktree) bool { return c == turn })
	if len(turn) > 0 {
		w = <-turn
	}
	return w
}

// takeIdle prefers the strand's last worktree, then one that has the files already.
func (p *Pool) takeIdle(job Job) *Worktree {
	if len(p.idle) == 0 {
		return nil
	}
	i := slices.Index(p.idle, job.Prefer)
	if i < 0 {
		i = slices.IndexFunc(p.idle, func(w *Worktree) bool { return w.Files == job.Start.Files })
	}
	if i < 0 {
		i = len(p.idle) - 1
	}
	w := p.idle[i]
	p.idle = slices.Delete(p.idle, i, i+1)
	return w
}

// opened ends the duty that acquire gave. The first worktree shows what one
// costs, with its checkout and setup, and starts the waiters' clocks.
func (p *Pool) opened(took time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.opening--; p.opening == p.open-1 {
		p.settled, p.cost = time.Now(), took
	}
	p.wakeAll()
}

func (p *Pool) wakeAll() {
	for _, turn := range p.waiting {
		turn <- nil
	}
	p.waiting = nil
}

// release takes back a worktree whose command ran for so long.
func (p *Pool) release(w *Worktree, ran time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.waiting) == 0 {
		p.idle = append(p.idle, w)
		return
	}
	p.waiting[0] <- w
	p.waiting = p.waiting[1:]
	if p.open >= runtime.NumCPU() {
		ran -= quickCall
	}
	if ran > 0 && p.open < p.Size && p.opening == 0 {
		p.debt += ran
		p.wakeAll()
	}
}

// lost notes that a worktree has left the pool.
func (p *Pool) lost() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open--
	p.wakeAll()
}

// Close saves the worktrees for the next run. No call may still hold one.
func (p *Pool) Close() {
	var wg conc.WaitGroup
	for _, w := range p.idle {
		wg.Go(w.detach)
	}
	wg.Wait()
	p.idle = nil
	p.trim()
}
