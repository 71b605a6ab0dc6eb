package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"time"

	"wf/agents"
	"wf/internal/git"
	"wf/journal"
	"wf/runner/script"
	"wf/worktree"
)

// execute runs a call, and again from a clean tip after each passing fault.
func (r *Run) execute(c *call) execution {
	for try, faults := 1, 0; ; try++ {
		out := r.try(c)
		failure, _ := errors.AsType[*agents.Failure](out.err)
		if out.err != nil && c.MustPass && c.Options.Retries != nil && c.ctx.Err() == nil && mayGoOtherwise(out.err) {
			failure = agents.Failf(agents.Passing, "%v", out.err)
		}
		if !out.handedBack {
			faults++
		}
		if failure == nil || failure.Fault != agents.Passing || faults > c.retries {
			return out
		}
		retried := journal.Record{Type: journal.StepRetried, Call: c.id, Message: failure.Message, Ticket: out.ticket}
		branch := r.job(c).Branch
		kept := git.Branch(fmt.Sprintf("%s-try%d", branch, try))
		if r.store.RenameBranch(out.change, branch, kept) != nil {
			return out
		}
		if out.change.Branch != "" {
			retried.Branch = kept
		}
		r.record(retried)
		out.release()
		if out.handedBack {
			continue
		}
		backoff := time.Second << min(faults-1, 6)
		select {
		case <-time.After(min(max(failure.RetryAfter, backoff/2+rand.N(backoff)), c.timeout)):
		case <-c.ctx.Done():
		}
	}
}

// mayGoOtherwise tells the failures that a step's own retries cover, beside passing faults.
func mayGoOtherwise(err error) bool {
	if failure, ok := errors.AsType[*agents.Failure](err); ok {
		return failure.Fault == agents.Terminal || failure.Fault == agents.OffSchema
	}
	_, limited := errors.AsType[*script.LimitError](err)
	return !limited
}

// try runs a call once.
func (r *Run) try(c *call) execution {
	err := cmp.Or(context.Cause(c.ctx), c.missing)
	if err == nil && c.Kind == script.Agent && c.ticket == "" {
		err = r.checkBudget()
	}
	if err == nil && c.Kind == script.Agent {
		err = journal.WriteFile(r.journal.Dir().CallFile(c.id, journal.PromptFile), r.redact([]byte(c.Text)))
	}
	if err != nil {
		return execution{err: err}
	}
	return r.carryOut(c, func(t *task, seen witness) execution {
		if r.fleet != nil {
			return r.fleet.perform(c, t, seen)
		}
		return executor{r.Machine, r.pool, r.confinement, r.sandboxed}.perform(c.ctx, t, c.entry, seen)
	})
}

// carryOut journals a try that perform makes, wherever that is.
func (r *Run) carryOut(c *call, perform func(*task, witness) execution) execution {
	var overspent error
	t := r.task(c)
	out := perform(t, witness{
		transcript: r.journal.Dir().CallFile(c.id, journal.TranscriptFile),
		approve:    func(ctx context.Context, question string) (bool, error) { return r.approveToolUse(ctx, c, question) },
		record: func(record journal.Record) {
			if record.Type == journal.AgentCompleted {
				overspent = r.checkBudget()
			}
			record.Call = c.id
			r.record(record)
		},
	})
	if out.unsaved {
		r.unsaved.Store(true)
	}
	if out.fatal {
		r.cancel(out.err)
	}
	if out.dir == "" {
		return out
	}
	for _, record := range extras(r.store.Repo, r.journal.Dir(), t.Job, out.change) {
		r.record(record)
	}
	out.overspent, out.Value = overspent, r.ws.outward(out.Value, out.dir, out.change, c.apart() != "" || out.err != nil)
	if out.err == nil && c.check != nil {
		out.err = c.check(out.change.Tip, out.Value)
	}
	return out
}

// task spells out all that an executor needs to know of a call.
func (r *Run) task(c *call) *task {
	t := &task{
		Job: r.job(c), Kind: c.Kind, Label: c.label, Permissions: c.permissions, Timeout: c.timeout,
		Roots: r.ws.roots, Provisional: c.check != nil, Argv: c.argv, Input: c.Input, MustPass: c.MustPass,
	}
	if c.Kind == script.Agent {
		t.Agent = agentTask{
			Prompt: c.Text, Definition: c.definition, Briefing: r.briefing(c, t.Job), Schema: c.Options.Schema,
			Backend: c.backend, Model: c.model, Effort: c.effort, Tools: c.Options.Tools, MaxTurns: c.Options.MaxTurns, Commands: r.Config.Tools,
		}
	}
	return t
}

// outward puts the checkout in place of a call's worktree, or its branch if its changes stay there.
func (ws *Workspace) outward(value json.RawMessage, dir string, change worktree.Change, apart bool) json.RawMessage {
	if apart && change.Branch != "" {
		return repathJSON(value, dir, string(change.Branch)+":")
	}
	return repathJSON(value, dir, ws.Repo.Checkout.Dir)
}

// extras copies a call's carried files to its folder, and gives the notes on its capture.
func extras(repo *git.Repo, dir journal.Dir, job worktree.Job, change worktree.Change) []journal.Record {
	notes := change.Notes
	if _, _, err := worktree.CopyOut(repo, job.Start, change.Tip, dir.CallFile(job.Call, journal.ArtifactsDir)); err != nil {
		notes = append(notes, "Its ignored files could not be copied to the run's folder: "+err.Error())
	}
	var records []journal.Record
	for i, note := range notes {
		records = append(records, journal.Record{
			Type: journal.Note, Call: job.Call, Message: fmt.Sprintf("Call %d (%s): %s", job.Call, job.Title, note),
			Partial: change.Incomplete && i == len(change.Notes)-1,
		})
	}
	return records
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// repathJSON rewrites paths in the strings of a value, and keeps its key order.
func repathJSON(value json.RawMessage, from, to string) json.RawMessage {
	// Only the last name is sure to be spelled alike: an encoder may escape slashes.
	if name := from[strings.LastIndexByte(from, '/')+1:]; slug(name) == name && !strings.Contains(string(value), "/"+name) {
		return value
	}
	return jsonString.ReplaceAllFunc(value, func(literal []byte) []byte {
		var text string
		if json.Unmarshal(literal, &text) != nil || !strings.Contains(text, from) {
			return literal
		}
		return mustJSON(worktree.Repath(text, from, to))
	})
}

// oneLine makes text fit for a commit's subject or the environment.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r <= ' ' || r == 0x7f }), " ")
}
