package worktree

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"wf/internal/git"
)

// Side is an end of a run's traffic, and the folder of its refs on the remote.
type Side string

// The sides.
const (
	RunSide    Side = "run/"
	WorkerSide Side = "workers/"
)

// RemoteRefs is the prefix of all that the run puts on a remote.
func (s Store) RemoteRefs() string { return "refs/wf-cluster/" + s.Run + "/" }

// courierRefs is where their counterparts are kept here.
func (s Store) courierRefs() string { return s.HiddenRefs() + "cluster/" }

// HasTravelled tells whether a remote may hold refs of the run.
func (s Store) HasTravelled() bool {
	refs, _ := s.Refs(s.courierRefs())
	return len(refs) > 0
}

// ClearRemote removes the run's refs from the remote, and then their counterparts here.
func (s Store) ClearRemote(ctx context.Context, remote git.Remote) error {
	theirs, err := remote.Refs(ctx, s.Checkout.Dir, s.RemoteRefs())
	if err == nil {
		err = s.PushRefs(ctx, remote, deletions(slices.Values(theirs))...)
	}
	if err == nil {
		err = s.clearSubmodules()
	}
	if err != nil {
		return err
	}
	return s.DropRefs(s.courierRefs())
}

// submoduleStore puts a submodule's refs among the run's, here and on the remote.
func (s Store) submoduleStore(sub string, source *git.Repo) Store {
	return Store{Repo: source, Run: s.Run + "/" + submoduleRefs + string(s.Hash(git.BlobObject, []byte(sub)))}
}

const submoduleRefs = "submodules/"

// noteSubmodule records, before anything of a submodule is sent, that the run
// has travelled and has refs in there. The note is a commit whose message is the path.
func (s Store) noteSubmodule(sub string) error {
	return s.Publish(nil, func() ([]git.RefUpdate, error) {
		note, err := s.WriteCommit(git.OwnCommit("", nil, 0, sub))
		return []git.RefUpdate{{Ref: s.courierRefs() + submoduleRefs + string(note), New: note}}, err
	})
}

// clearSubmodules drops the run's refs in the submodules that were noted.
func (s Store) clearSubmodules() error {
	notes, err := s.Refs(s.courierRefs() + submoduleRefs)
	for _, id := range notes {
		note, readErr := s.ReadCommit(id)
		sub := strings.TrimSuffix(note.Message, "\n")
		err = cmp.Or(err, readErr, withSubmodule(s.Repo, sub, func(source *git.Repo) error {
			store := s.submoduleStore(sub, source)
			return store.DropRefs(store.HiddenRefs())
		}))
	}
	return err
}

// ClearStray is for a worker whose result did not count: the run may have ended, and cleared the remote, before it came.
func (c *Courier) ClearStray() error {
	s := c.store
	refs, err := c.remote.Refs(c.ctx, s.Checkout.Dir, s.RemoteRefs())
	if err != nil || slices.ContainsFunc(refs, func(ref string) bool { return strings.HasPrefix(ref, s.RemoteRefs()+string(RunSide)) }) {
		return err
	}
	return s.PushRefs(c.ctx, c.remote, deletions(slices.Values(refs))...)
}
