package worktree

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"wf/internal/git"
	"wf/internal/proc"
)

// Job is one use of a worktree. While it runs it is on disk, so that its work
// can be saved after a crash.
type Job struct {
	Run   string
	Call  int
	Start Tip
	// Branch is checked out during the job, and holds its commit afterwards.
	// With none, HEAD is detached and nothing is saved.
	Branch git.Branch
	// Scope, Title and Trailers make the commit's message, unless the call's own commits do.
	Scope, Title string
	Trailers     []string
	// Aside is a folder for what no commit can hold, such as nested repositories.
	Aside string

	// Mentions is the prompt or command. Ignored paths that it names are copied in.
	Mentions string `json:"-"`
	// Prefer is the worktree that the strand had last.
	Prefer *Worktree `json:"-"`
}

// Change is what a job left.
type Change struct {
	Tip Tip
	// Branch is empty if the job made no commit.
	Branch         git.Branch
	Files, Carried []string
	// Submodules are those in which the job left a commit, on a branch of the job's name.
	Submodules []Submodule
	// Notes tell the user, a sentence each, what was not captured in the usual way.
	Notes []string
	// Incomplete says that ignored files were dropped for their size.
	Incomplete bool
	// Trespass is set if the call moved the user's branch.
	Trespass error
}

// Begin gives a worktree that holds exactly job.Start. The caller must call Save or Finish.
func (p *Pool) Begin(ctx context.Context, job Job) (*Worktree, error) {
	w, err := p.acquire(ctx, job)
	if err != nil {
		return nil, err
	}
	if w != nil {
		err = w.prepare(ctx, w.distrustIdleChanges(), job)
	} else {
		began := time.Now()
		defer func() { p.opened(time.Since(began)) }()
		if w, err = p.takeSlot(); err == nil {
			err = w.prepare(ctx, w.attach(), job)
		}
	}
	if err == nil {
		return w, nil
	}
	if w != nil {
		_ = w.remove()
	}
	p.lost()
	if _, setup := errors.AsType[*SetupError](err); setup || ctx.Err() != nil {
		return nil, err
	}
	return nil, fmt.Errorf("prepare a worktree in %s: %w", p.Dir, err)
}

func (w *Worktree) prepare(ctx context.Context, fault error, job Job) error {
	if err := w.fillOrRebuild(fault, job); err != nil {
		return err
	}
	if err := w.prime(ctx, job); err != nil {
		return err
	}
	return w.lend(job)
}

// fillOrRebuild answers any fault of a worktree that holds no work with a new one.
func (w *Worktree) fillOrRebuild(fault error, job Job) error {
	deleted := !sameFile(w.lease, filepath.Join(w.slot, slotLease))
	if fault == nil && !deleted && w.fill(job) == nil {
		return nil
	}
	if deleted {
		fresh, err := w.pool.takeSlot()
		if err != nil {
			return err
		}
		w.stopProcesses()
		w.lease.Close()
		*w = *fresh
	}
	if err := w.create(job.Start.Head); err != nil {
		return err
	}
	return w.fill(job)
}

// lend puts the job on disk, and HEAD on its branch.
func (w *Worktree) lend(job Job) error {
	w.job, w.started = job, time.Now()
	if w.unsaved {
		if err := w.save(slotFixtures, w.fixtures); err != nil {
			return err
		}
		w.unsaved = false
	}
	if job.Branch == "" {
		return w.git.Detach(job.Start.Head)
	}
	if err := w.appendLease(lease{Job: &job}); err != nil {
		return err
	}
	if err := w.pool.repo.UpdateRefs(git.RefUpdate{Ref: job.Branch.Ref(), New: job.Start.Head}); err != nil {
		return err
	}
	w.pool.guard.watch(w.git)
	return w.git.Attach(job.Branch)
}

// Exec runs a command of the job, in the sandbox unless confined is false.
func (w *Worktree) Exec(ctx context.Context, cmd proc.Command, confined bool) (int, error) {
	supervisor := w.supervisor(confined)
	if w.pool.crowded() {
		defer supervisor.Close()
	}
	code, err := supervisor.Run(ctx, cmd)
	if stderr, ok := cmd.Stderr.(*proc.Capture); ok && confined && code != 0 {
		explainRefusal(stderr)
	}
	return code, err
}

// Finish is Save and Release.
func (w *Worktree) Finish() (Change, error) {
	change, err := w.Save(nil)
	if err == nil {
		w.Release()
	}
	return change, err
}

// Save captures all that the job wrote. The caller records that, and then calls
// Release. Should it die before, Recover gives the same change, and the answer.
// After an error the worktree has left the pool with its files, for Recover to save.
func (w *Worktree) Save(answer json.RawMessage) (Change, error) {
	w.ran = time.Since(w.started)
	if answer != nil {
		_ = w.appendLease(lease{Answer: answer}) // without it, the call only runs again
	}
	change, err := w.saveWork()
	if err != nil {
		w.stopProcesses()
		w.lease.Close()
		w.pool.lost()
		return change, fmt.Errorf("save the call's files, which stay in %s until the next wf command can: %w", w.Dir, err)
	}
	w.broken = w.tidy() != nil
	return change, nil
}

// Release gives a saved worktree back.
func (w *Worktree) Release() {
	if w.lease.Truncate(0) != nil || w.broken {
		_ = w.remove()
		w.pool.lost()
		return
	}
	w.pool.release(w, w.ran)
}

func (w *Worktree) saveWork() (Change, error) {
	if w.job.Branch == "" {
		return Change{Tip: w.job.Start}, w.distrustChanges()
	}
	return w.capture(w.readGitState())
}

// tidy removes the traces of a job that are not files of the worktree.
func (w *Worktree) tidy() error {
	if w.git.Settings() != w.Settings {
		return errors.New("the call changed the worktree's own git settings")
	}
	refresh := w.git.IndexTouched()
	entries, err := os.ReadDir(w.TempDir)
	for _, entry := range entries {
		err = errors.Join(err, RemoveAll(filepath.Join(w.TempDir, entry.Name())))
	}
	if err = errors.Join(err, w.resetGit()); err == nil && refresh {
		err = w.refreshIndex()
	}
	return err
}

func (w *Worktree) resetGit() error {
	if err := w.git.ForgetOperations(); err != nil || !w.git.IndexTouched() {
		return err
	}
	return w.git.RestoreIndex()
}

// refreshIndex spares the calls' own git commands from reading many unchanged
// files again and again. git trusts no time from the second in which it writes an index.
func (w *Worktree) refreshIndex() error {
	const tolerated = 200
	if w.Drift < tolerated || time.Now().Unix() <= w.Drifted.Unix() {
		return nil
	}
	w.Drift = 0
	return w.git.RefreshIndex()
}
