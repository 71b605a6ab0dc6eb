package worktree

import (
	"maps"
	"slices"

	"wf/internal/git"
)

// Git LFS content goes through the remote's own LFS store, ahead of the parcel
// that needs it. The parcel names a manifest: a commit of the pointers that its
// batch added, whose parent is the manifest before.

// outbound is what a courier has sent of that content.
type outbound struct {
	manifest git.ID
	listed   map[git.ID]bool // the manifests' pointers
	// scanned is the last tip that was searched for pointers.
	scanned Tip
}

// sendContent pushes the content that the items need and no manifest lists, and gives its pointers.
func (c *Courier) sendContent(items []*consignment) ([]git.Pointer, error) {
	if !c.store.HoldsLFS() {
		return nil, nil
	}
	var pointers []git.Pointer
	if c.side == RunSide && c.out.scanned == (Tip{}) {
		// The workers get the base's files, and not those of its history.
		base, err := c.store.ReadCommit(c.base)
		if err == nil {
			pointers, err = c.store.HeldPointers(objectsOf(Tip{Files: base.Tree}), nil)
		}
		if err != nil {
			return nil, err
		}
	}
	var tips, bases []Tip
	for _, item := range items {
		tips, bases = append(tips, item.Tip), append(bases, item.From)
	}
	added, err := c.store.HeldPointers(objectsOf(tips...), append(objectsOf(append(bases, c.out.scanned)...), c.base))
	if err != nil {
		return nil, err
	}
	pointers = slices.DeleteFunc(append(pointers, added...), func(p git.Pointer) bool { return c.out.listed[p.Blob] })
	return pointers, c.persist(func() error { return c.store.PushLFS(c.ctx, c.remote, pointers) })
}

// objectsOf gives the commits and trees that reach all tracked files of the tips.
func objectsOf(tips ...Tip) (ids []git.ID) {
	for _, tip := range tips {
		ids = append(ids, tip.Commit, tip.Head, tip.Files, tip.Index)
	}
	return slices.DeleteFunc(ids, func(id git.ID) bool { return id == "" })
}

// next writes the manifest that follows, if there is anything to add.
func (o *outbound) next(repo *git.Repo, pointers []git.Pointer) (git.ID, error) {
	switch {
	case len(pointers) == 0:
		return o.manifest, nil
	case o.manifest == "":
		return repo.WritePointers(pointers)
	}
	return repo.WritePointers(pointers, o.manifest)
}

// advance notes a manifest that has reached the remote with a tip.
func (o *outbound) advance(manifest git.ID, pointers []git.Pointer, tip Tip) {
	for _, p := range pointers {
		o.listed[p.Blob] = true
	}
	if o.manifest = manifest; manifest != "" {
		o.scanned = tip
	}
}

// fetchContent gets all that the manifests list, and those before them.
func (c *Courier) fetchContent(manifests []git.ID) error {
	var pointers []git.Pointer
	read := map[git.ID]bool{}
	for len(manifests) > 0 {
		id := manifests[0]
		if manifests = manifests[1:]; id == "" || c.stocked[id] || read[id] {
			continue
		}
		manifest, err := c.store.ReadCommit(id)
		if err != nil {
			return err
		}
		listed, err := c.store.PointersIn(manifest.Tree)
		if err != nil {
			return err
		}
		read[id], pointers, manifests = true, append(pointers, listed...), append(manifests, manifest.Parents...)
	}
	if len(read) == 0 {
		return nil
	}
	err := c.store.CheckLFS()
	if err == nil && c.side == WorkerSide && len(c.stocked) == 0 {
		err = c.store.InstallLFSHooks()
	}
	if err == nil {
		err = c.persist(func() error { return c.store.FetchLFS(c.ctx, c.remote, pointers) })
	}
	if err == nil {
		maps.Copy(c.stocked, read)
	}
	return err
}
