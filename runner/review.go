package runner

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"sync"

	"wf/internal/git"
	"wf/journal"
	"wf/worktree"
)

// Review is a run's branches as they stand against the checkout's HEAD. It
// never changes, so goroutines may share it.
type Review struct {
	State *journal.State
	// Items are the result, the branch() bodies, and the script's calls.
	Items []*Item

	*standpoint
	refs   map[string]git.ID
	calls  map[int]*Item
	landed map[span]landed
	// These are byFile and byStart, made when they are first needed.
	changing func() map[string][]*Item
	commands func() map[git.ID][]*journal.Call
}

// standpoint is the checkout, as the reviews of several runs can share it.
type standpoint struct {
	ws      *Workspace
	head    git.ID
	branch  git.Branch
	history *worktree.History
	// branches holds refs by their folder.
	branches map[string]map[string]git.ID
	// protect holds the patterns of the protected paths.
	protect []string
}

// Item is something to review and land.
type Item struct {
	// Key names it in the journal and on the command line.
	Key    string
	Branch git.Branch
	// Call is nil for joined work.
	Call             *journal.Call
	Files, Artifacts []string
	Verdicts         journal.Verdicts
	// InResult is true of a call whose changes the result holds.
	InResult bool
	// Rewritten says that the branch was moved with git to where it no longer has the run's commit.
	Rewritten bool

	from, to worktree.Tip
	// steps are what it is made of. joined is its tip as its parent holds it, before any follow-up.
	steps   []*Item
	joined  worktree.Tip
	message string
}

// Name is how messages refer to the item.
func (it *Item) Name() string {
	if it.Call != nil {
		return cmp.Or(string(it.Branch), it.Call.Name())
	}
	return cmp.Or(string(it.Branch), "the result")
}

// Commit is where the item's branch is.
func (it *Item) Commit() git.ID { return it.to.Commit }

// Changed tells whether there is anything to land.
func (it *Item) Changed() bool { return len(it.Files)+len(it.Artifacts) > 0 }

// span names a piece of work, whichever branch holds it.
type span struct{ from, to git.ID }

func (it *Item) span() span { return span{it.from.Commit, it.to.Commit} }

// landed is what the journal knows of a span that has landed.
type landed struct {
	omitted []string
	by      *journal.Landing
}

// defaultProtected are the paths that decide what runs, here and in CI.
var defaultProtected = []string{
	".workflows", ".claude", ".github/workflows", ".github/actions", ".gitlab-ci.yml", ".circleci", ".buildkite", ".ci",
	".forgejo", ".gitea", ".woodpecker*", ".drone.yml", ".travis.yml", "azure-pipelines.yml", "bitbucket-pipelines.yml", "Jenkinsfile",
}

// standpoint knows the branches whose names start with prefix.
func (ws *Workspace) standpoint(prefix string) (*standpoint, error) {
	config, err := ws.Library.Config()
	if err != nil {
		return nil, err
	}
	s := &standpoint{ws: ws, protect: slices.Concat(defaultProtected, config.Protect), branches: map[string]map[string]git.ID{}}
	if s.head, s.branch, err = ws.Repo.Checkout.Head(); err != nil {
		return nil, err
	}
	s.history = worktree.NewHistory(ws.Repo, s.head)
	refs, err := ws.Repo.Refs(git.Branch(prefix).Ref())
	for ref, id := range refs {
		folder, _ := path.Split(ref)
		if s.branches[folder] == nil {
			s.branches[folder] = map[string]git.ID{}
		}
		s.branches[folder][ref] = id
	}
	return s, err
}

// Review reads a run's branches. The state must not change afterwards.
func (ws *Workspace) Review(state *journal.State) (*Review, error) {
	s, err := ws.standpoint(state.Prefix)
	if err != nil {
		return nil, err
	}
	return s.review(state), nil
}

func (s *standpoint) review(state *journal.State) *Review {
	rv := &Review{
		State: state, standpoint: s, refs: s.branches[git.Branch(state.Prefix).Ref()],
		calls: map[int]*Item{}, landed: map[span]landed{},
	}
	rv.changing, rv.commands = sync.OnceValue(rv.byFile), sync.OnceValue(rv.byStart)
	// This goes by the journal, so work stays landed when the user changes it afterwards.
	for i, l := range state.Landings {
		if l.Applied || s.history.Reaches(l.After) {
			for _, s := range l.Spans {
				if was, ok := rv.landed[span{s.From, s.To}]; !ok || !l.Applied || was.by.Applied {
					rv.landed[span{s.From, s.To}] = landed{s.Omitted, &state.Landings[i]}
				}
			}
		}
	}
	for _, c := range state.History {
		if !c.Afterwards() {
			rv.calls[c.ID] = rv.callItem(c)
		}
	}
	if state.Result != nil {
		rv.Items = append(rv.Items, rv.keptItem(journal.ResultKey, *state.Result))
	}
	for _, kept := range state.Kept {
		if kept.Branch != "" {
			rv.Items = append(rv.Items, rv.keptItem(string(kept.Branch), kept))
		}
	}
	for _, c := range state.Calls {
		if !c.Afterwards() {
			rv.Items = append(rv.Items, rv.calls[c.ID])
		}
	}
	return rv
}

func leaf(c *journal.Call) *Item {
	return &Item{Call: c, Branch: c.Branch, Files: c.Files, Artifacts: c.Artifacts, from: worktree.Tip(c.From), to: worktree.Tip(c.To), joined: worktree.Tip(c.To)}
}

func (rv *Review) callItem(c *journal.Call) *Item {
	it := leaf(c)
	for _, id := range c.FollowUps {
		next := leaf(rv.State.History[id-1])
		it = rv.extend(rv.extendTo(it, next.from.Commit), next)
	}
	return rv.finishItem(strconv.Itoa(c.ID), it)
}

func (rv *Review) keptItem(key string, k journal.Kept) *Item {
	it := &Item{
		Branch: k.Branch, Files: k.Files, Artifacts: k.Artifacts, from: worktree.Tip(k.From), to: worktree.Tip(k.To), joined: worktree.Tip(k.To),
		steps: []*Item{}, message: rv.runMessage(""),
	}
	for _, id := range k.Joined {
		if step := rv.calls[id]; step != nil && step.from.Commit != "" {
			it.steps, step.InResult = append(it.steps, step), step.InResult || key == journal.ResultKey
			if step.to != step.joined {
				it.Files = slices.Compact(slices.Sorted(slices.Values(slices.Concat(it.Files, step.Files))))
			}
		}
	}
	return rv.finishItem(key, it)
}

// runMessage is the message of a commit that stands for several calls.
func (rv *Review) runMessage(body string) string {
	return fmt.Sprintf("Run the %s workflow\n\n%sWf-Run: %s", oneLine(rv.State.Workflow), body, rv.State.Run)
}

func (rv *Review) finishItem(key string, it *Item) *Item {
	if it.Call == nil || !it.Call.Ended.IsZero() {
		now := rv.refs[it.Branch.Ref()]
		it = rv.extendTo(it, now)
		it.Rewritten = now != "" && now != it.to.Commit
	}
	it.Key, it.Verdicts = key, rv.State.Verdicts(key, it.to.Commit)
	return it
}

// extendTo takes in the commits that the user has added to the item's branch with git.
func (rv *Review) extendTo(it *Item, commit git.ID) *Item {
	repo := rv.ws.Repo
	if commit == "" || commit == it.to.Commit || !repo.IsAncestor(it.to.Commit, commit) {
		return it
	}
	next := &Item{from: it.to}
	next.to, _ = worktree.CommitTip(repo, commit) // git has just walked it
	next.from.Head, next.to.Carried = it.to.Commit, it.to.Carried
	next.joined = next.to
	next.Files, _, _ = worktree.ChangedPaths(repo, next.from, next.to)
	return rv.extend(it, next)
}

// extend gives an item that is it and then next.
func (rv *Review) extend(it, next *Item) *Item {
	first, both := *it, *it
	first.joined = first.to
	both.Branch, both.to, both.steps = cmp.Or(it.Branch, next.Branch), next.to, []*Item{&first, next}
	both.Files, both.Artifacts, _ = worktree.ChangedPaths(rv.ws.Repo, both.from, both.to) // landing reports missing objects
	both.message, _ = worktree.Work{To: it.to, Message: it.message}.Describe(rv.ws.Repo)
	return &both
}

// Protected lists the item's files that decide what runs, here or in CI.
func (rv *Review) Protected(it *Item) []string {
	return slices.DeleteFunc(slices.Concat(it.Files, it.Artifacts), func(file string) bool { return !rv.Protects(file) })
}

// Protects tells whether a path is protected.
func (rv *Review) Protects(file string) bool { return slices.ContainsFunc(rv.protect, matches(file)) }
