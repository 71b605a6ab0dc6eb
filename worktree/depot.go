package worktree

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/gofrs/flock"

	"wf/internal/git"
)

// Depot is the place of a worker's own repository for one remote. One worker has it at a time.
type Depot struct {
	Dir    string
	remote git.Remote
	lock   *flock.Flock
}

// ClaimDepot takes the first depot under wf's cache folder that no other worker has.
func ClaimDepot(cache string, remote git.Remote) (*Depot, error) {
	sum := sha256.Sum256([]byte(remote.String()))
	parent := filepath.Join(cache, "workers", fmt.Sprintf("%x", sum[:5]))
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, fmt.Errorf("make the worker's folder (XDG_CACHE_HOME moves it): %w", err)
	}
	for n := 1; ; n++ {
		dir := filepath.Join(parent, strconv.Itoa(n))
		lock := flock.New(dir + ".lock")
		if got, err := lock.TryLock(); got || err != nil {
			return &Depot{dir, remote, lock}, err
		}
	}
}

// Close lets go of the depot.
func (d *Depot) Close() { _ = d.lock.Close() }

// Exists tells whether the repository has been made.
func (d *Depot) Exists() bool {
	_, err := os.Stat(filepath.Join(d.Dir, ".git"))
	return err == nil
}

// Create makes the repository, for objects that are named like this one.
func (d *Depot) Create(like git.ID) error {
	return errors.Join(RemoveAll(d.Dir), git.InitFor(d.Dir, like))
}

// Configure brings the repository's settings up to date, before it is opened.
func (d *Depot) Configure() error { return git.ConfigureWorker(d.Dir, d.remote) }

// workerBase is the commit that the last run's work was built on.
const workerBase = "refs/wf-worker/base"

// Refresh gives calls the remote's branches, as origin's, and its tags.
func (d *Depot) Refresh(ctx context.Context, repo *git.Repo) error {
	return repo.FetchRefs(ctx, d.remote, "", git.Mirror{Theirs: "refs/heads/", Ours: "refs/remotes/origin/"}, git.Mirror{Theirs: "refs/tags/", Ours: "refs/tags/"})
}

// SetBase gives calls the user's branch, and spares the next run a fetch of its history.
func (d *Depot) SetBase(repo *git.Repo, base git.ID, branch git.Branch) error {
	updates := []git.RefUpdate{{Ref: workerBase, New: base}}
	if branch != "" {
		updates = append(updates, git.RefUpdate{Ref: branch.Ref(), New: base})
	}
	return repo.UpdateRefs(updates...)
}

// SetAside moves work that reached no run to a name that another try of its job will not take,
// in its submodules too. It gives "" for a change that holds nothing.
func (d *Depot) SetAside(repo *git.Repo, job Job, change Change) (kept git.Branch, _ error) {
	err := eachBranch(repo, change, func(in *git.Repo, commit git.ID) error {
		kept = cmp.Or(kept, git.Branch(fmt.Sprintf("kept/%s-%s", job.Branch, commit.Short())))
		return in.UpdateRefs(git.RefUpdate{Ref: kept.Ref(), New: commit})
	})
	if err != nil {
		return "", err
	}
	d.DropBranch(repo, job, change)
	return kept, nil
}

// DropBranch removes a change's branches, unless another try has taken the name.
func (d *Depot) DropBranch(repo *git.Repo, job Job, change Change) {
	_ = eachBranch(repo, change, func(in *git.Repo, commit git.ID) error {
		return in.UpdateRefs(git.RefUpdate{Ref: job.Branch.Ref(), Old: commit})
	})
}

// Rescue saves what the jobs of a worker that was killed wrote, and tells of each branch that it makes.
func (d *Depot) Rescue(repo *git.Repo, pool string, tell func(Job, git.Branch)) (errs error) {
	runs := map[string]bool{"": true} // no run owns a worktree that was left between jobs
	for _, slot := range slots(pool) {
		if l, held := readLease(slot); held {
			runs[l.Job.Run] = true
		}
	}
	for run := range runs {
		errs = errors.Join(errs, Recover(repo, pool, Recovery{
			Run: run, Recorded: func(int) bool { return false },
			Record: func(r Rescued) error {
				kept, err := d.SetAside(repo, r.Job, r.Change)
				if kept != "" {
					tell(r.Job, kept)
				}
				return err
			},
		}))
	}
	return errors.Join(errs, Store{Repo: repo}.DropRefs("refs/wf/"))
}
