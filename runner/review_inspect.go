package runner

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"wf/internal/git"
	"wf/journal"
	"wf/worktree"
)

// Standing is how much of an item the checkout has.
type Standing string

// The standings.
const (
	Unlanded     Standing = ""
	PartlyLanded Standing = "partly landed"
	Applied      Standing = "applied"
	Landed       Standing = "landed"
)

// Standing goes by the journal. It does not see what the user merged with git.
func (rv *Review) Standing(it *Item) Standing {
	own := Unlanded
	if was, ok := rv.landed[it.span()]; ok && len(was.omitted) > 0 {
		return PartlyLanded
	} else if ok && was.by.Applied {
		own = Applied
	} else if ok {
		own = Landed
	}
	// Its steps may have landed one by one, or it may have gained one since.
	for i, step := range slices.DeleteFunc(slices.Clone(it.steps), func(step *Item) bool { return len(step.Files) == 0 }) {
		if standing := rv.Standing(step); i == 0 && own == Unlanded {
			own = standing
		} else if standing != own {
			return PartlyLanded
		}
	}
	return own
}

// landedBranches gives a test for whether HEAD has all of a branch, by the journal or by content.
func (rv *Review) landedBranches() func(git.Branch) bool {
	items, within := map[git.Branch]*Item{}, map[*Item]*Item{}
	for _, it := range slices.Concat(slices.Collect(maps.Values(rv.calls)), rv.Items) {
		items[it.Branch] = it
		for _, step := range it.steps {
			within[step] = it
		}
	}
	known := map[*Item]bool{}
	has := func(it *Item) bool {
		if _, ok := known[it]; ok || it == nil {
			return known[it]
		}
		if known[it] = rv.Standing(it) == Landed; known[it] {
			return true
		}
		if it.steps == nil && len(it.Files) > 0 && rv.history.Spares(it.from.Files, it.Files[0], rv.State.Base.Head) {
			return false
		}
		work, err := rv.Whole(it)
		known[it] = err == nil && rv.history.Has(work, rv.State.Base.Head)
		return known[it]
	}
	return func(branch git.Branch) bool {
		it := items[branch]
		// Work that only a detached HEAD or another of the run's branches has is not safe yet.
		safe := rv.branch != "" && !strings.HasPrefix(string(rv.branch), rv.State.Prefix)
		return safe && it != nil && !it.Rewritten && (has(it) || it.to == it.joined && has(within[it]))
	}
}

// Verified gives the command that passed when the item landed, or "".
func (rv *Review) Verified(it *Item) string {
	if was, ok := rv.landed[it.span()]; ok {
		return was.by.Verified
	}
	return ""
}

// FollowUps gives the calls that have added to an item's branch.
func (rv *Review) FollowUps(it *Item) []*journal.Call {
	var calls []*journal.Call
	if it.Call != nil {
		for _, id := range it.Call.FollowUps {
			calls = append(calls, rv.State.History[id-1])
		}
	}
	return calls
}

// Checks gives the commands that the script ran on exactly the item's files.
func (rv *Review) Checks(it *Item) []*journal.Call {
	if len(it.Files) == 0 {
		return nil
	}
	return rv.commands()[it.to.Files]
}

// byStart lists for each tree the commands that ran on it.
func (rv *Review) byStart() map[git.ID][]*journal.Call {
	commands := map[git.ID][]*journal.Call{}
	for _, c := range rv.State.Calls {
		if c.Code != nil {
			commands[c.From.Files] = append(commands[c.From.Files], c)
		}
	}
	return commands
}

// Clash is a conflict that landing an item would meet.
type Clash struct {
	// With is another branch of the run, or "HEAD".
	With  string   `json:"with"`
	Files []string `json:"files"`
}

// rivals gives some of the other branches that change the item's files, and could land beside it.
func (rv *Review) rivals(it *Item) []*Item {
	const most = 32
	joined := func(it *Item) bool { return it.InResult || it.Key == journal.ResultKey }
	var rivals []*Item
	for _, file := range it.Files {
		for _, other := range rv.changing()[file] {
			related := other == it || joined(it) && joined(other) || slices.Contains(other.steps, it) || slices.Contains(it.steps, other)
			if related || slices.Contains(rivals, other) {
				continue
			}
			if rivals = append(rivals, other); len(rivals) == most {
				return rivals
			}
		}
	}
	return rivals
}

// byFile lists for each file the branches that change it. The result stands for its calls.
func (rv *Review) byFile() map[string][]*Item {
	items := map[string][]*Item{}
	for _, it := range rv.Items {
		for _, file := range it.Files {
			if !it.InResult && it.Verdicts.Branch != journal.Rejected {
				items[file] = append(items[file], it)
			}
		}
	}
	return items
}

// Clashes tries an item against HEAD, and against its rivals.
func (rv *Review) Clashes(it *Item) ([]Clash, error) {
	repo := rv.ws.Repo
	head, err := rv.history.Tree()
	if err != nil || len(it.Files) == 0 {
		return nil, err
	}
	rivals := rv.rivals(it)
	if rivals == nil && it.steps == nil && repo.Agree(head, it.from.Files, it.Files) {
		return nil, nil // as is usual, and the item's own tree has not been read
	}
	try := func(it *Item, tree git.ID) (git.ID, []string, error) {
		work, _, err := rv.remaining(it, Selection{})
		if tangle, ok := errors.AsType[*entangledError](err); ok {
			return "", tangle.paths, nil
		}
		if err == nil {
			tree, err = work.Onto(repo, tree)
		}
		if conflict, ok := errors.AsType[*worktree.ConflictError](err); ok {
			return "", conflict.Paths, nil
		}
		return tree, nil, err
	}
	with, paths, err := try(it, head)
	if paths != nil {
		return []Clash{{"HEAD", paths}}, nil
	}
	if err != nil || with == head {
		return nil, err
	}
	var clashes []Clash
	for _, other := range rivals {
		if _, paths, err = try(other, with); err != nil {
			return nil, err
		}
		// What it has against HEAD in other files is no matter of this item's.
		if paths = slices.DeleteFunc(paths, func(path string) bool { return !slices.Contains(it.Files, path) }); len(paths) > 0 {
			clashes = append(clashes, Clash{other.Name(), paths})
		}
	}
	return clashes, nil
}
