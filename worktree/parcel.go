package worktree

import (
	"slices"

	"wf/internal/git"
)

// Parcel is what goes to another machine as one commit: a tip's objects, and data too large to go any other way.
type Parcel struct {
	Tip Tip
	// From is the tip that it was made from, if any, which the receiver has.
	From    Tip
	Payload []byte
}

// The entries of a parcel's tree.
const (
	parcelCarried  = "carried"
	parcelPayload  = "payload"
	parcelManifest = "lfs"
)

// write stores the parcel. git leaves out of a push only what a parent has at
// the same path, so the index is a commit of its own, and alike, if not empty,
// is a parcel that both sides have and that carries much the same files.
func (p Parcel) write(repo *git.Repo, alike, manifest git.ID) (git.ID, error) {
	tip := p.Tip
	parents := slices.Compact([]git.ID{tip.Commit, tip.Head})
	head, err := repo.ReadCommit(tip.Head)
	if err != nil {
		return "", err
	}
	if tip.Index != head.Tree && tip.Index != tip.Files {
		index, err := repo.WriteCommit(git.OwnCommit(tip.Index, parents, tip.Time, "wf: index"))
		if err != nil {
			return "", err
		}
		parents = append(parents, index)
	}
	e := repo.Edit("")
	if tip.Carried != "" {
		if e.Set(parcelCarried, git.Entry{Mode: git.Dir, ID: tip.Carried}); alike != "" {
			parents = append(parents, alike)
		}
	}
	if manifest != "" {
		e.Set(parcelManifest, git.Entry{Mode: git.Gitlink, ID: manifest})
		parents = append(parents, manifest)
	}
	if p.Payload != nil {
		blob, err := repo.Write(git.BlobObject, p.Payload)
		if err != nil {
			return "", err
		}
		e.Set(parcelPayload, git.Entry{Mode: git.Regular, ID: blob})
	}
	tree, err := e.Write()
	if err != nil {
		return "", err
	}
	return repo.WriteCommit(git.OwnCommit(tree, parents, tip.Time, "wf: parcel"))
}

// parcelEntry gives the object under a name in a parcel, or "".
func parcelEntry(repo *git.Repo, parcel git.ID, name string) (git.ID, error) {
	commit, err := repo.ReadCommit(parcel)
	if err != nil {
		return "", err
	}
	entry, err := repo.Lookup(commit.Tree, name)
	return entry.ID, err
}

// Adopt keeps a tip that a job left on another machine, as if it had run here.
func (s Store) Adopt(job Job, tip Tip) (change Change, err error) {
	change.Tip = tip
	if change.Files, change.Carried, err = ChangedPaths(s.Repo, job.Start, tip); err != nil {
		return change, err
	}
	if tip.Commit != job.Start.Commit {
		change.Branch = job.Branch
	}
	switch {
	case tip.Index != job.Start.Index || tip.Carried != job.Start.Carried:
		err = s.Keep(tip, "calls/"+string(s.Hash(git.BlobObject, []byte(tip.Commit+tip.Index+tip.Carried))), change.Branch)
	case change.Branch != "":
		err = s.UpdateRefs(git.RefUpdate{Ref: change.Branch.Ref(), New: tip.Commit})
	}
	return change, err
}
