package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"wf/agents"
	"wf/agents/catalog"
	"wf/internal/git"
	"wf/journal"
	"wf/runner/cluster"
	"wf/runner/script"
	"wf/worktree"
)

// assignment is a call in a worker's hands.
type assignment struct {
	*worker
	shift *shift
	call  *cluster.Call
	load  freight
	order order
	// change is what the call wrote, which stays here until its result has counted.
	change worktree.Change
}

// handle is the worker's cluster.Handler.
func (w *worker) handle(ctx context.Context, call *cluster.Call) json.RawMessage {
	a, began := &assignment{worker: w, call: call}, time.Now()
	err := json.Unmarshal(call.Body, &a.load)
	if err == nil {
		a.shift, err = w.join(a.load)
	}
	if err != nil {
		return mustJSON(freight{Inline: string(mustJSON(a.trouble(ctx, err)))})
	}
	call.Settled = a.settle
	out := a.carryOut(ctx)
	call.Vacate()
	if t := a.order.Task; t != nil {
		ending := "done"
		if out.Failure != nil {
			ending = oneLine(agents.Clip(out.Failure.Message, labelLimit))
		}
		w.Say(fmt.Sprintf("%s, after %s: %s", jobName(t.Job), time.Since(began).Round(time.Millisecond), ending))
	}
	if errors.Is(context.Cause(ctx), cluster.ErrLost) {
		return nil
	}
	return mustJSON(a.sendBack(ctx, out))
}

// trouble is the outcome of a call that the worker could not see through. It suspends the run.
func (a *assignment) trouble(ctx context.Context, err error) outcome {
	if errors.Is(err, worktree.ErrNoParcel) {
		err = fmt.Errorf("its remote is %s, and %w; a run and its workers must name the same one", a.remote, err)
	}
	return interrupted(ctx, outcome{Failure: agents.Failf(agents.Missing, "the worker %s: %v", a.call.Worker, err)})
}

// interrupted marks an outcome that failed while the worker was told to end it.
func interrupted(ctx context.Context, out outcome) outcome {
	if cause := context.Cause(ctx); cause != nil && out.Failure != nil {
		out.Failure, out.Fatal = agents.Failf(agents.Passing, "%v", cause), false
		out.Withdrawn, out.HandedBack = errors.Is(cause, cluster.ErrWithdrawn), errors.Is(cause, cluster.ErrStopping)
	}
	return out
}

func (a *assignment) carryOut(ctx context.Context) outcome {
	if err := a.load.unload(ctx, a.shift.courier, &a.order); err != nil || a.order.Task == nil {
		return a.trouble(ctx, cmp.Or(err, errors.New("the order holds no task")))
	}
	if err := a.shift.convoy.Receive(ctx, a.order.Submodules, ""); err != nil {
		return a.trouble(ctx, err)
	}
	t := a.order.Task
	e, err := a.executor(ctx, a.shift, a.order, a.load.Base)
	if err != nil {
		return a.trouble(ctx, err)
	}
	var entry *catalog.Entry
	if t.Kind == script.Agent {
		if entry, err = e.Catalog.Get(t.Agent.Backend); err != nil {
			return a.trouble(ctx, err)
		}
		t.Agent.Model = entry.ModelFor(t.Agent.Model, "")
	}
	// The queue's word for what the call needs has been checked, and not the task's.
	if t.Permissions == agents.Full && !a.Settings.AllowFull && !e.Config.AllowFull {
		return a.trouble(ctx, errors.New("it does not allow permissions: 'full'"))
	}
	folder := filepath.Join(a.shift.store.CommonDir, "wf", "calls", a.load.Run+"-"+strconv.Itoa(t.Job.Call))
	t.Job.Aside = filepath.Join(folder, journal.AsideDir)
	relay := newRelay(a.call, e.redact)
	seen := witness{record: relay.record, approve: relay.approve, transcript: filepath.Join(folder, journal.TranscriptFile)}

	defer a.shift.reserve(t.Job.Branch)()
	_ = os.Remove(seen.transcript) // of a worker that was killed
	done := e.perform(ctx, t, entry, seen)
	done.release()
	a.change = done.change
	out := outcome{
		answer: done.answer, Failure: failureOf(done.err, e.redact), Dir: done.dir, Tip: done.change.Tip, Notes: done.change.Notes,
		Incomplete: done.change.Incomplete, Records: relay.all(), Fatal: done.fatal, Provisional: t.Provisional,
		Submodules: done.change.Submodules,
	}
	if done.fatal {
		out.Failure.Message = "on the worker " + a.call.Worker + ": " + out.Failure.Message
		if git.FailedInLFS(done.err) {
			out.Failure.Message += "\nGit LFS files need git-lfs on the worker, and their content in your checkout or on the remote; git lfs fetch gets it."
		}
	}
	out.Transcript, _ = os.ReadFile(seen.transcript) // only an agent that has said something has one
	_, _ = os.Remove(seen.transcript), os.Remove(folder)
	return interrupted(ctx, out)
}

// sendBack pushes what the call wrote, whatever became of ctx.
func (a *assignment) sendBack(ctx context.Context, out outcome) (back freight) {
	var parcel worktree.Parcel
	if t := a.order.Task; t != nil {
		parcel = worktree.Parcel{Tip: cmp.Or(out.Tip, t.Job.Start), From: t.Job.Start}
	}
	ctx = context.WithoutCancel(ctx)
	err := a.shift.convoy.Send(ctx, out.Submodules)
	if err == nil {
		err = back.load(ctx, a.shift.courier, parcel, out)
	}
	if err == nil {
		return back
	}
	if kept := a.setAside(); kept != "" {
		err = fmt.Errorf("%w. %s", err, kept)
	}
	failed := a.trouble(ctx, err)
	for _, record := range out.Records {
		if record.Usage != nil { // what was spent counts all the same
			failed.Records = append(failed.Records, record)
		}
	}
	return freight{Inline: string(mustJSON(failed))}
}

// setAside keeps work that its run will not get, and says where.
func (a *assignment) setAside() string {
	if a.order.Task == nil {
		return ""
	}
	job, change := a.order.Task.Job, a.change
	a.change = worktree.Change{}
	kept, err := a.depot.SetAside(a.shift.store.Repo, job, change)
	if err != nil {
		kept = change.Branch
	}
	if kept == "" {
		return ""
	}
	a.tellKept(job, kept)
	return fmt.Sprintf("What the call wrote is on its branch %s in %s", kept, a.depot.Dir)
}

// settle learns whether the result counted.
func (a *assignment) settle(err error) {
	defer a.leave(a.shift)
	if err == nil {
		if t := a.order.Task; t != nil {
			a.depot.DropBranch(a.shift.store.Repo, t.Job, a.change)
		}
		return
	}
	a.Say(fmt.Sprintf("The result of %s did not count: %v", a.call.Ticket, err))
	a.setAside()
	_ = a.shift.courier.ClearStray() // a ref that stays costs only space
}
