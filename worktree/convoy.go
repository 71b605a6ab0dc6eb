package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/sourcegraph/conc/iter"

	"wf/internal/git"
)

// Submodule is a commit of a submodule on its way to another machine.
type Submodule struct {
	// Path starts at the top repository, also for a nested one.
	Path   string
	Commit git.ID
	// Origin is its origin in the user's checkout, less any password. Nothing is fetched from there.
	Origin string `json:",omitempty"`
	Parcel git.ID
}

// Convoy moves a run's submodules through its remote, with a Courier for each.
// A worker keeps a repository for one where a checkout has it, so that its pool
// works as a local one does. It is safe for concurrent use.
type Convoy struct {
	lead *Courier

	mu       sync.Mutex
	couriers map[string]*Courier
}

// convoyWidth is how many of a call's submodules are on their way at once.
const convoyWidth = 4

// NewConvoy starts nothing yet. lead is the courier of the top repository.
func NewConvoy(lead *Courier) *Convoy { return &Convoy{lead: lead, couriers: map[string]*Courier{}} }

// courier gives nil for a submodule that the user's checkout has not initialised.
func (v *Convoy) courier(sub Submodule) (*Courier, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if c, ok := v.couriers[sub.Path]; ok {
		return c, nil
	}
	if !git.ValidPath(sub.Path) {
		return nil, errors.New("git does not allow that path")
	}
	c, err := v.open(sub)
	if err == nil {
		v.couriers[sub.Path] = c
	}
	return c, err
}

func (v *Convoy) open(sub Submodule) (_ *Courier, err error) {
	lead := v.lead
	dir := filepath.Join(lead.store.Checkout.Dir, sub.Path)
	if lead.side == RunSide {
		err = lead.store.noteSubmodule(sub.Path)
	} else if err = git.InitFor(dir, sub.Commit); err == nil {
		err = git.ConfigureWorker(dir, git.RemoteAt(sub.Origin))
	}
	if err != nil {
		return nil, err
	}
	source := git.OpenNested(dir)
	switch {
	case source == nil && lead.side == WorkerSide:
		return nil, fmt.Errorf("git cannot open its repository; remove %s", dir)
	case source == nil:
		return nil, nil
	case source.Shallow():
		source.Close()
		return nil, fmt.Errorf("it is a shallow clone, which git cannot push; deepen it with: git -C %s fetch --unshallow", dir)
	}
	return lead.store.submoduleStore(sub.Path, source).NewCourier(lead.remote, lead.side, sub.Commit, lead.crowd), nil
}

// each runs fn on every submodule, and gives one error.
func (v *Convoy) each(subs []Submodule, fn func(*Courier, *Submodule) error) error {
	errs := iter.Mapper[Submodule, error]{MaxGoroutines: convoyWidth}.Map(subs, func(sub *Submodule) error {
		c, err := v.courier(*sub)
		switch {
		case err == nil && c == nil:
			err = errors.New("the checkout does not have it; get it with: git submodule update --init --recursive")
		case err == nil:
			err = fn(c, sub)
		}
		return inSubmodule(sub.Path, err)
	})
	return cmp.Or(errs...)
}

// List gives the submodules that a call on the tip would see in the user's checkout.
func (v *Convoy) List(tip Tip) (subs []Submodule, err error) {
	err = walkSubmodules(v.lead.store.Repo, tip.Files, "", func(sub string, commit git.ID, descend descent) error {
		c, err := v.courier(Submodule{Path: sub, Commit: commit})
		if c == nil {
			return inSubmodule(sub, err)
		}
		if !c.store.Has(commit) {
			return inSubmodule(sub, fmt.Errorf("it lacks the commit %s; git submodule update fetches it", commit.Short()))
		}
		subs = append(subs, Submodule{Path: sub, Commit: commit, Origin: git.RemoteAt(c.store.Config("remote.origin.url")).String()})
		return descend(c.store.Repo, commit)
	})
	return subs, err
}

// Send returns once the remote has each commit, and sets each Parcel.
func (v *Convoy) Send(ctx context.Context, subs []Submodule) error {
	return v.each(subs, func(c *Courier, sub *Submodule) error {
		tip, err := CommitTip(c.store.Repo, sub.Commit)
		if err == nil {
			sub.Parcel, err = c.Send(ctx, Parcel{Tip: tip})
		}
		return err
	})
}

// Receive returns once this side has each commit that the other has sent. It puts each on branch, unless that is empty.
func (v *Convoy) Receive(ctx context.Context, subs []Submodule, branch git.Branch) error {
	return v.each(subs, func(c *Courier, sub *Submodule) error {
		if _, err := c.Receive(ctx, sub.Parcel); err != nil || branch == "" {
			return err
		}
		return c.store.UpdateRefs(git.RefUpdate{Ref: branch.Ref(), New: sub.Commit})
	})
}

// Close cuts off what is under way. A worker keeps only each submodule's base, which spares the next run a fetch of its history.
func (v *Convoy) Close() {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, c := range v.couriers {
		if c == nil {
			continue
		}
		if c.Close(); c.side == WorkerSide { // what stays costs only space
			_ = c.store.UpdateRefs(git.RefUpdate{Ref: workerBase, New: c.base})
			_ = c.store.DropRefs(c.store.HiddenRefs())
			_ = c.store.Tidy()
		}
		c.store.Close()
	}
}
