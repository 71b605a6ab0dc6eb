package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"wf/agents"
	"wf/internal/git"
	"wf/journal"
	"wf/runner/script"
	"wf/worktree"
)

// call is one agent(), sh() or tool() on its way.
type call struct {
	*spec
	id     int
	strand *strand
	queued journal.Record
	start  *worktree.Node
	prefer *worktree.Worktree
	// replaces is the call of an earlier attempt that this one runs in place of.
	replaces *journal.Call
	// ticket, if set, is the try of replaces that a cluster still has.
	ticket string
	// check can refuse the work of a call that has otherwise succeeded.
	check func(tip worktree.Tip, answer json.RawMessage) error
	done  func(callResult)

	ctx    context.Context
	cancel context.CancelCauseFunc
}

// callResult is how a call ended, live or in a replay.
type callResult struct {
	value json.RawMessage
	// err gives the script null, unless it throws.
	err    error
	throws bool

	tip    worktree.Tip
	origin worktree.Origin
}

// afterAll is the replay order of what the journal does not have.
const afterAll = math.MaxInt

func (s *strand) Call(ask script.Call, done func(script.Outcome)) {
	if ask.Options.Phase == "" {
		ask.Options.Phase = s.phase
	}
	s = s.current()
	end := s.begin()
	finish := func(outcome script.Outcome) { end(); done(outcome) }
	s.do(func() {
		tip, ok := s.tip()
		if !ok {
			return
		}
		s.run.call(s, ask, tip, nil, func(result callResult) {
			switch {
			case result.err != nil && result.throws:
				finish(script.Outcome{Err: result.err})
			case result.err != nil && ask.MustPass:
				finish(script.Outcome{Value: result.value, Failure: result.err})
			case result.err != nil:
				finish(script.Outcome{Value: json.RawMessage("null")})
			case result.origin.Call == 0: // kept apart
				finish(script.Outcome{Value: result.value})
			default:
				node := tip
				if result.tip != tip.Tip {
					node = tip.Child(result.tip, result.origin)
				}
				nodes := []*worktree.Node{node}
				s.gate(func() {
					s.join(nodes, "", func(err error) { finish(script.Outcome{Value: result.value, Err: err, Mark: &mark{nodes}}) })
				})
			}
		})
	})
}

// call answers from the journal if it can, and otherwise queues the call.
func (r *Run) call(s *strand, ask script.Call, tip *worktree.Node, check func(worktree.Tip, json.RawMessage) error, done func(callResult)) {
	sp, err := r.specify(ask)
	c := &call{spec: sp, strand: s, start: tip, prefer: s.worktree, check: check, done: done}
	c.queued = journal.Record{
		Type: journal.StepQueued, Kind: string(sp.Kind), Label: sp.label, Phase: agents.Clip(cmp.Or(sp.Options.Phase, s.phase), labelLimit),
		Strand: s.path, Apart: sp.apart(), Message: agents.Clip(sp.text(), 500),
	}
	if err == nil {
		err = r.fingerprint(c)
	}
	if err != nil {
		r.refuse(c, err)
		return
	}
	if r.recall.answer(c) {
		return
	}
	r.fleet.claim(c)
	if err := r.admit(c); err != nil {
		r.refuse(c, err)
		return
	}
	r.enroll(c)
	if r.request.DryRun {
		r.pretend(c)
		return
	}
	r.submit(c)
}

// enroll gives a call the next number and records it.
func (r *Run) enroll(c *call) {
	r.calls++
	c.id, c.queued.Call = r.calls, r.calls
	r.record(c.queued)
}

// refuse fails a call that cannot start. A script that asks again and again is ended.
func (r *Run) refuse(c *call, err error) {
	if r.refused++; r.refused > r.maxCalls() {
		r.cancel(fmt.Errorf("the script went on after %d refused calls: %w", r.maxCalls(), err))
		return
	}
	r.enroll(c)
	r.record(journal.Record{Type: journal.StepFailed, Call: c.id, Message: err.Error()})
	c.done(callResult{err: err, throws: true})
}

// fingerprint settles where the call starts, and what it is given.
func (r *Run) fingerprint(c *call) error {
	if c.Options.Isolation != "" {
		if r.isolated[c.start] == nil {
			clean, entangled, err := r.store.Isolate(r.base.Tip, c.start.Tip)
			if err != nil {
				return err
			}
			if len(entangled) > 0 {
				r.note(fmt.Sprintf("%s is isolated, but earlier calls built on your uncommitted work in %s, so it starts with that work.", c.label, listSome(entangled)))
			}
			r.isolated[c.start] = worktree.Root(clean)
		}
		c.start = r.isolated[c.start]
	}
	given, s := c.given(), c.strand
	if s.occurrences == nil {
		s.occurrences = map[journal.Given]int{}
	}
	s.occurrences[given]++
	c.queued.Occurrence = s.occurrences[given]
	var err error
	given.Files, err = r.recall.filesDigest(c.start.Tip, c.Options.Inputs)
	c.queued.Given, c.queued.From = &given, new(journal.Tip(c.start.Tip))
	return err
}

// job describes the call to the worktree pool.
func (r *Run) job(c *call) worktree.Job {
	label := string(r.redact([]byte(c.label)))
	job := worktree.Job{
		Run: r.ID(), Call: c.id, Start: c.start.Tip, Title: oneLine(label), Trailers: []string{"Wf-Call: " + strconv.Itoa(c.id)},
		Branch:   git.Branch(fmt.Sprintf("%s%d-%s", r.attempt.Prefix, c.id, slug(label))),
		Aside:    r.journal.Dir().CallFile(c.id, journal.AsideDir),
		Mentions: c.text(), Prefer: c.prefer,
	}
	if c.Options.Label != "" && !strings.Contains(job.Title, " ") { // one word, such as a package's name, does not say what was done
		job.Scope = oneLine(r.attempt.Workflow) + ": "
	}
	if c.backend != "" {
		job.Trailers = append(job.Trailers, "Wf-Backend: "+oneLine(c.backend), "Wf-Model: "+oneLine(cmp.Or(c.model, "default")))
	}
	return job
}

// endRecord describes what a call left.
func endRecord(id int, change worktree.Change, value json.RawMessage, err error) journal.Record {
	record := journal.Record{
		Type: journal.StepCompleted, Call: id, Branch: change.Branch, Files: change.Files, Artifacts: change.Carried,
		Value: journal.Value{Inline: value},
	}
	if change.Tip != (worktree.Tip{}) {
		record.To = new(journal.Tip(change.Tip))
	}
	if err != nil {
		record.Type, record.Message = journal.StepFailed, agents.Clip(err.Error(), messageLimit)
		if errors.Is(err, ErrStopped) {
			record.Status = journal.Cancelled
		}
	}
	return record
}

// result gives the script a call's value, and its changes unless they are kept apart.
func (c *call) result(change worktree.Change, value json.RawMessage) callResult {
	result := callResult{value: value, tip: change.Tip}
	if c.apart() == "" {
		result.origin = worktree.Origin{Call: c.id, Branch: change.Branch, Paths: slices.Concat(change.Files, change.Carried), Agent: c.Kind == script.Agent}
	}
	return result
}

// pretend answers a call in a dry run: with what it gave last time if it has
// run before, so that the plan goes on as the run did, or else with a placeholder.
func (r *Run) pretend(c *call) {
	change, value := worktree.Change{Tip: c.start.Tip}, mustJSON(commandResult{OK: true})
	switch {
	case c.schema != nil:
		value = c.schema.Placeholder()
	case c.Kind == script.Agent:
		value = mustJSON("(dry run: the answer of " + c.label + ")")
	}
	if was := c.replaces; was != nil && was.Status == journal.Completed && was.Given.Schema == c.queued.Given.Schema {
		if old, err := r.journal.Dir().Read(was.Value); err == nil {
			value = old
		}
		if was.From == journal.Tip(c.start.Tip) {
			change = changeOf(was)
		}
	}
	if r.recall.resumed {
		c.strand.doubt = cmp.Or(c.strand.doubt, c.label)
	}
	r.replayAt(afterAll, func() {
		r.record(endRecord(c.id, worktree.Change{}, value, nil))
		c.done(c.result(change, value))
	})
}

func changeOf(c *journal.Call) worktree.Change {
	return worktree.Change{Tip: worktree.Tip(c.To), Branch: c.Branch, Files: c.Files, Carried: c.Artifacts}
}
