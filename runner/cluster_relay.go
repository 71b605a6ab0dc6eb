package runner

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"wf/agents"
	"wf/journal"
	"wf/runner/cluster"
)

// relay is a worker's witness of a task. It tells the run through heartbeats.
type relay struct {
	call   *cluster.Call
	redact func([]byte) []byte

	mu      sync.Mutex
	records []journal.Record
	waiting []question
	lastID  int
	asking  sync.Mutex // lets one question at a time wait for its reply
}

// beatRecords is how many records a heartbeat carries at most.
const beatRecords = 50

func newRelay(call *cluster.Call, redact func([]byte) []byte) *relay {
	r := &relay{call: call, redact: redact}
	call.Tell(r.progress)
	return r
}

func (r *relay) record(record journal.Record) {
	if record.Type == journal.StepStarted {
		return // the run hears that from the server
	}
	record.Message = string(r.redact([]byte(record.Message)))
	r.mu.Lock()
	defer r.mu.Unlock()
	record.Seq = len(r.records) + 1
	r.records = append(r.records, record)
}

func (r *relay) all() []journal.Record {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.records)
}

// progress keeps usage out of the records, so that it is journaled once however often the call is picked up.
func (r *relay) progress() json.RawMessage {
	r.mu.Lock()
	defer r.mu.Unlock()
	records, p := r.records, progress{Questions: r.waiting}
	if i := slices.IndexFunc(records, func(record journal.Record) bool { return record.Usage != nil }); i >= 0 {
		records, p.Spent = records[:i], records[i].Usage
	}
	if len(records) > beatRecords {
		records = slices.Concat(records[:1], records[len(records)-beatRecords+1:])
	}
	p.Records = records
	return mustJSON(p)
}

func (r *relay) approve(ctx context.Context, text string) (bool, error) {
	r.asking.Lock()
	defer r.asking.Unlock()
	r.lastID++
	r.setWaiting([]question{{r.lastID, agents.Clip(string(r.redact([]byte(text))), messageLimit)}})
	defer r.setWaiting(nil)
	for {
		select {
		case <-ctx.Done():
			return false, context.Cause(ctx)
		case reply := <-r.call.Replies():
			var v verdict
			if json.Unmarshal(reply, &v) == nil && v.ID == r.lastID {
				return v.Approved, nil
			}
		}
	}
}

func (r *relay) setWaiting(questions []question) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.waiting = questions
	r.call.Hurry()
}
