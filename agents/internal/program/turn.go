package program

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"wf/agents"
)

// maxStream is how much a program may print in one turn before it counts as endless.
const maxStream = 256 << 20

// maxTracked bounds the lists that a program's events can make grow.
const maxTracked = 1000

// Turn gathers what a program's events say about one turn. It is not safe for
// concurrent use.
type Turn struct {
	Model   string
	Usage   agents.Usage
	Value   json.RawMessage
	Session Session
	Failure *agents.Failure // what the program reported
	Closed  bool            // the event that ends a turn has come

	req     agents.Request
	stop    context.CancelCauseFunc
	stopped error
	text    strings.Builder
	denied  []string
	running map[string]agents.Activity
	rounds  int
	asking  bool // no tool use has ended since the round began
	garbage int
}

// NewTurn begins a turn. The program must run under the context that it gives,
// and the caller must end with Finish.
func NewTurn(ctx context.Context, req agents.Request) (context.Context, *Turn) {
	ctx, stop := context.WithCancelCause(ctx)
	return ctx, &Turn{req: req, stop: stop, Session: parseSession(req.Session), running: map[string]agents.Activity{}}
}

// Events runs a program that prints a JSON event on each line, and hands over
// each in turn. It passes over other lines, since programs print notices too.
func Events[E any](ctx context.Context, t *Turn, in Invocation, handle func(E)) (Exit, error) {
	stream := &lines{limit: agents.MaxAnswer, handle: func(line []byte) {
		var event E
		// A field of another type belongs to an event that the back end does not read.
		err := json.Unmarshal(line, &event)
		if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !mistyped || line[0] != '{' {
			t.garbage++
			return
		}
		handle(event)
	}}
	exit, err := in.Run(ctx, t.req, stream, maxStream)
	stream.flush()
	return exit, err
}

// Stop ends the program and fails the turn.
func (t *Turn) Stop(reason error) {
	t.stopped = cmp.Or(t.stopped, reason)
	t.stop(reason)
}

// Say adds to the answer.
func (t *Turn) Say(text string) {
	if t.text.Len()+len(text) > agents.MaxAnswer {
		t.Stop(agents.Failf(agents.Terminal, "the answer is over %d MiB", agents.MaxAnswer>>20))
		return
	}
	t.text.WriteString(text)
}

// Said gives the answer so far.
func (t *Turn) Said() string { return t.text.String() }

// Unsay drops the answer so far.
func (t *Turn) Unsay() { t.text.Reset() }

// Begin reports a tool use. What the agent said before it is not its answer.
func (t *Turn) Begin(id, tool, detail string) {
	t.Unsay()
	if !t.Running(id) && len(t.running) < maxTracked {
		t.running[id] = NewActivity(tool, detail)
		t.req.OnActivity(t.running[id])
	}
}

// Running reports whether a tool use has begun and is not over.
func (t *Turn) Running(id string) bool {
	_, ok := t.running[id]
	return ok
}

// End reports that a tool use is over.
func (t *Turn) End(id string) {
	if activity, ok := t.running[id]; ok {
		delete(t.running, id)
		activity.Done, t.asking = true, false
		t.req.OnActivity(activity)
	}
}

// Deny records that a tool use, which has begun, was refused.
func (t *Turn) Deny(id string) {
	if activity, ok := t.running[id]; ok {
		t.Denied(activity)
	}
}

// Denied records a refused tool use.
func (t *Turn) Denied(a agents.Activity) {
	if len(t.denied) < maxTracked {
		t.denied = append(t.denied, Describe(a))
	}
}

// Round applies MaxTurns for a program that has no such limit. It is called as
// the model asks for tools; those asked for before any of them ends are of one
// round. A server that stays running does not hold up the count.
func (t *Turn) Round() {
	if t.asking && len(t.running) > 0 {
		return
	}
	t.asking = true
	if t.rounds++; t.req.MaxTurns > 0 && t.rounds > t.req.MaxTurns {
		t.Stop(OutOfTurns(t.req))
	}
}

// Finish judges the turn by its events and by how the program ended.
func (t *Turn) Finish(exit Exit, err error) (agents.Result, error) {
	t.stop(nil)
	res := agents.Result{
		Text: strings.TrimSpace(t.Said()), Value: t.Value,
		Session: t.Session.String(), Model: cmp.Or(t.Model, t.req.Model), Usage: t.Usage, Denied: t.denied,
	}
	switch {
	case t.stopped != nil:
		return res, t.stopped
	case err != nil:
		return res, err
	case t.Failure != nil:
		failure := *t.Failure
		failure.Message = exit.Program + ": " + failure.Message
		return res, &failure
	case exit.Code > 128: // a signal, whatever it printed before
		return res, agents.Failf(agents.Terminal, "%v", exit)
	case exit.Code != 0:
		return res, agents.Classify(0, exit.String())
	case !t.Closed:
		message := exit.Program + " ended before it finished its answer"
		if t.garbage > 0 {
			message += fmt.Sprintf("; %d of its lines were too long or no events", t.garbage)
		}
		return res, agents.Failf(agents.Terminal, "%s (%v)", message, exit)
	}
	return res, Answered(res)
}
