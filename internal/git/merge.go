package git

import (
	"errors"
	"slices"
	"strings"
)

// Merged is the outcome of a three-way merge.
type Merged struct {
	// Tree holds conflict markers, or one of the sides, at each conflict.
	Tree      ID
	Conflicts []string
}

// Merge merges the changes from base to theirs into ours. All three are trees.
// Changes to different files merge in process; git merges the rest.
func (r *Repo) Merge(base, ours, theirs ID) (Merged, error) {
	if ours == base || ours == theirs {
		return Merged{Tree: theirs}, nil
	}
	changes, err := r.Diff(base, theirs)
	if err != nil {
		return Merged{}, err
	}
	e := r.Edit(ours)
	if e.Overlaps(changes) {
		return r.mergeTree(base, ours, theirs)
	}
	e.Apply(changes)
	tree, err := e.Write()
	return Merged{Tree: tree}, err
}

// MergePreferring is Merge, with each conflicting path taken from the tree prefer.
func (r *Repo) MergePreferring(base, ours, theirs, prefer ID) (Merged, error) {
	merged, err := r.Merge(base, ours, theirs)
	if err != nil {
		return merged, err
	}
	e := r.Edit(merged.Tree)
	e.Take(prefer, merged.Conflicts)
	merged.Tree, err = e.Write()
	return merged, err
}

// Overlaps tells whether any of the changes meets another change in the edited
// tree. A file that both removed counts, because either may have renamed it.
func (e *Editor) Overlaps(changes []Change) bool {
	return slices.ContainsFunc(changes, func(c Change) bool {
		ours, blocked := e.Get(c.Path)
		if ours == c.From {
			return blocked && c.To.Exists()
		}
		return ours != c.To || !ours.Exists()
	})
}

// Agree tells whether two trees have the same at each of the paths, and nothing in its way.
func (r *Repo) Agree(a, b ID, paths []string) bool {
	left, right := r.Edit(a), r.Edit(b)
	return a == b || !slices.ContainsFunc(paths, func(path string) bool {
		ours, blocked := left.Get(path)
		theirs, _ := right.Get(path)
		return ours != theirs || blocked
	})
}

// mergeTree wraps the trees in commits, since git before 2.40 cannot be given a
// merge base. They are the same each time, and so are the markers that name them.
func (r *Repo) mergeTree(base, ours, theirs ID) (Merged, error) {
	root, err := r.WriteCommit(OwnCommit(base, nil, 0, "base"))
	left, leftErr := r.WriteCommit(OwnCommit(ours, []ID{root}, 0, "ours"))
	right, rightErr := r.WriteCommit(OwnCommit(theirs, []ID{root}, 0, "theirs"))
	if err := errors.Join(err, leftErr, rightErr); err != nil {
		return Merged{}, err
	}
	fields, err := r.git("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", string(left), string(right)).
		with("merge.directoryRenames=false", "merge.conflictStyle=diff3").fields()
	if err != nil && (!answeredNo(err) || len(fields) < 2) {
		return Merged{}, err
	}
	var merged Merged
	e := r.Edit(r.treeID(ID(fields[0])))
	for _, reported := range fields[1:] {
		// git moves a file that is in a folder's way to "<path>~<side>".
		path := strings.TrimSuffix(strings.TrimSuffix(reported, "~"+string(left)), "~"+string(right))
		if path != reported {
			e.Set(reported, Entry{})
		}
		merged.Conflicts = append(merged.Conflicts, path)
	}
	slices.Sort(merged.Conflicts)
	merged.Conflicts = slices.Compact(merged.Conflicts)
	merged.Tree, err = e.Write()
	return merged, err
}
