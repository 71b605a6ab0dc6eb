package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sourcegraph/conc"

	"wf/agents"
	"wf/journal"
	"wf/runner/cluster"
	"wf/runner/script"
	"wf/worktree"
)

// errand is one try of a call in a cluster's hands. It is the cluster.Follower of that try.
type errand struct {
	*fleet
	*task
	witness
	ticket string
	ctx    context.Context
	cancel context.CancelCauseFunc

	worker string
	lost   []string
	// These are of the current worker: the last record journaled, the last question put, and the usage that it has told.
	recorded, asked int
	spent           *journal.Usage
	asking          conc.WaitGroup
	questions       context.Context
	dropQuestions   context.CancelFunc
}

// A call may lose so many workers, or so many tries. A worker that is cut off
// still has polls open, and so is handed the call again.
const (
	mostWorkersLost = 3
	mostTriesLost   = 10
)

func (f *fleet) newErrand(ctx context.Context, t *task, seen witness, ticket string) *errand {
	e := &errand{fleet: f, task: t, witness: seen, ticket: ticket, dropQuestions: func() {}}
	e.ctx, e.cancel = context.WithCancelCause(ctx)
	return e
}

// perform is executor.perform on a worker. The execution's work is in this repository when it returns.
func (f *fleet) perform(c *call, t *task, seen witness) execution {
	r := f.run
	e := f.newErrand(c.ctx, t, seen, cmp.Or(c.ticket, fmt.Sprintf("wf-%s-%d-%s", r.ID(), c.id, journal.NewID())))
	defer e.cancel(nil)
	c.ticket = "" // another try is another call to the cluster
	if err := cmp.Or(f.checkPrivate(t.Job.Start), f.connect()); err != nil {
		return execution{err: err, unstarted: true}
	}
	load, err := f.pack(c.ctx, t)
	if err != nil {
		return execution{err: cmp.Or(context.Cause(c.ctx), suspending(err)), unstarted: true}
	}
	seen.record(journal.Record{Type: journal.StepSent, Ticket: e.ticket})
	need := cluster.Need{
		Version: clusterVersion(), Backend: t.Agent.Backend, Priced: r.settings.MaxCost > 0,
		Ask: t.Permissions == agents.Ask, Full: t.Permissions == agents.Full,
	}
	return e.conclude(f.client.Load().Do(e.ctx, cluster.Order{Ticket: e.ticket, Summary: agents.Clip(t.Job.Title, 60), Need: need, Body: mustJSON(load)}, e))
}

// pack sends through the remote all that a worker needs for a task.
func (f *fleet) pack(ctx context.Context, t *task) (load freight, err error) {
	r := f.run
	load = freight{Run: r.ID(), Base: r.attempt.Base.Head}
	o := order{Task: t, Setup: r.Config.Setup, Caches: r.Config.Caches, UserBranch: r.attempt.UserBranch}
	if o.Submodules, err = f.convoy.List(t.Job.Start); err == nil {
		err = f.convoy.Send(ctx, o.Submodules)
	}
	if err == nil {
		err = load.load(ctx, f.courier, worktree.Parcel{Tip: t.Job.Start}, o)
	}
	return load, err
}

// checkPrivate keeps back a copied-in file that a call on this machine changed, and so made part of a tip.
func (f *fleet) checkPrivate(tip worktree.Tip) error {
	private := f.run.pool.CarriedCopies(tip)
	if len(private) > 0 {
		f.run.View(func(s *journal.State) {
			private = slices.DeleteFunc(private, func(path string) bool {
				wrote := func(away bool) bool {
					return slices.ContainsFunc(s.History, func(c *journal.Call) bool { return (c.Worker != "") == away && slices.Contains(c.Artifacts, path) })
				}
				return wrote(true) && !wrote(false)
			})
		})
	}
	if len(private) == 0 {
		return nil
	}
	return suspending(fmt.Errorf("an earlier call changed your ignored %s, which must not leave this machine; go on here with: wf resume %s --cluster off", listSome(private), f.run.ID()))
}

func (e *errand) Taken(worker string) {
	e.questions, e.dropQuestions = context.WithCancel(e.ctx)
	e.worker, e.recorded, e.asked, e.spent = worker, 0, 0, nil
	e.record(journal.Record{Type: journal.StepStarted, Worker: worker})
}

func (e *errand) Lost() {
	e.dropQuestions()
	if e.spent != nil {
		e.record(journal.Record{Type: journal.AgentCompleted, Usage: e.spent})
	}
	e.lost = append(e.lost, e.worker)
	if workers := slices.Compact(slices.Sorted(slices.Values(e.lost))); len(workers) >= mostWorkersLost || len(e.lost) >= mostTriesLost {
		e.cancel(fmt.Errorf("its worker was lost %d times (%s); the call may be the cause, as by using all memory", len(e.lost), listSome(workers)))
		return
	}
	e.record(journal.Record{Type: journal.StepRetried, Message: "the worker " + e.worker + " was lost"})
}

func (e *errand) Progress(details json.RawMessage) {
	var p progress
	_ = json.Unmarshal(details, &p) // the outcome has it all again
	e.takeRecords(p.Records)
	e.spent = p.Spent
	for _, q := range p.Questions {
		if q.ID > e.asked {
			e.asked = q.ID
			ctx, worker := e.questions, e.worker
			e.asking.Go(func() { e.putToPerson(ctx, worker, q) })
		}
	}
}

func (e *errand) takeRecords(records []journal.Record) {
	for _, record := range records {
		if record.Seq > e.recorded {
			e.recorded = record.Seq
			e.record(record)
		}
	}
}

func (e *errand) putToPerson(ctx context.Context, worker string, q question) {
	approved, err := e.approve(ctx, q.Text)
	for err == nil && e.client.Load().Reply(ctx, worker, e.ticket, mustJSON(verdict{q.ID, approved})) != nil {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
	}
}

// Waiting withdraws a call that would not start here either.
func (e *errand) Waiting() error {
	if err := e.run.suspension(); err != nil || e.Kind != script.Agent {
		return err
	}
	return e.run.checkBudget()
}

// conclude takes in what the cluster gave.
func (e *errand) conclude(result json.RawMessage, err error) execution {
	e.dropQuestions()
	e.asking.Wait()
	out := execution{err: err, ticket: e.ticket, unstarted: e.worker == ""}
	if outage, ok := errors.AsType[*cluster.Outage](err); ok {
		if out.err = cmp.Or(context.Cause(e.ctx), suspending(err)); outage.Pending {
			out.ticket = ""
		}
	}
	if err != nil {
		return out
	}
	var load freight
	var o outcome
	// What a call wrote is fetched even if the run is stopping.
	if err = json.Unmarshal(result, &load); err == nil {
		err = load.unload(context.WithoutCancel(e.ctx), e.courier, &o)
	}
	if err == nil {
		err = e.convoy.Receive(context.WithoutCancel(e.ctx), o.Submodules, e.Job.Branch)
	}
	if errors.Is(err, worktree.ErrNoParcel) {
		out.err = suspending(fmt.Errorf("the result from %s is not on the remote %s; do the run and its workers name the same one?", e.worker, e.remote))
		return out
	}
	if err == nil && o.Dir != "" {
		out.change, err = e.run.store.Adopt(e.Job, o.Tip)
		out.change.Submodules = o.Submodules
	}
	if err != nil {
		return execution{err: suspending(err)} // the ticket stands, so a resume tries again
	}

	e.takeRecords(o.Records)
	log := &transcript{path: e.transcript, redact: e.run.redact}
	_, _ = log.Write(o.Transcript)
	log.close()
	out.answer, out.dir, out.fatal, out.handedBack = o.answer, o.Dir, o.Fatal, o.HandedBack
	out.change.Notes, out.change.Incomplete = o.Notes, o.Incomplete
	switch {
	case o.Withdrawn:
		if out.err = cmp.Or(context.Cause(e.ctx), e.Waiting()); out.err == nil { // by an earlier attempt, or by hand
			out.err, out.handedBack = agents.Failf(agents.Passing, "%v", cluster.ErrWithdrawn), true
		}
	case o.Failure != nil:
		out.err = o.Failure
	case o.Provisional && !e.Provisional:
		out.err = errors.New("no run was there to check its work")
	}
	return out
}
