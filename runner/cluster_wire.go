package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"wf/agents"
	"wf/internal/git"
	"wf/journal"
	"wf/worktree"
)

// protocol counts the changes to the types in this file and to task, for builds between releases.
const protocol = 2

// clusterVersion must be the same for a run and its workers, or they would not share one executor.
func clusterVersion() string { return fmt.Sprintf("%s/%d", Version, protocol) }

// freight is an order or an outcome as Temporal carries it.
type freight struct {
	Run string `json:",omitempty"`
	// Base is the commit that the run's work is built on.
	Base git.ID `json:",omitempty"`
	// Parcel holds the tip's objects, and the JSON too if Inline is empty.
	Parcel git.ID `json:",omitempty"`
	Inline string `json:",omitempty"`
}

// inlineLimit keeps freight, with its quotes escaped, under the 256 KB at which Temporal starts to warn.
const inlineLimit = 64 << 10

// load puts value into the freight, and sends what the other side lacks through the remote.
func (f *freight) load(ctx context.Context, courier *worktree.Courier, parcel worktree.Parcel, value any) (err error) {
	if data := mustJSON(value); len(data) > inlineLimit {
		parcel.Payload = data
	} else {
		f.Inline = string(data)
	}
	if parcel.Tip != parcel.From || parcel.Payload != nil {
		f.Parcel, err = courier.Send(ctx, parcel)
	}
	return err
}

// unload fetches what load sent, and reads value.
func (f *freight) unload(ctx context.Context, courier *worktree.Courier, value any) (err error) {
	var data []byte
	if f.Parcel != "" {
		if data, err = courier.Receive(ctx, f.Parcel); err != nil {
			return err
		}
	}
	if f.Inline != "" {
		data = []byte(f.Inline)
	}
	return json.Unmarshal(data, value)
}

// order is a task, and what its worktree needs from the run's config.
type order struct {
	Task       *task
	Setup      string
	Caches     []string
	UserBranch git.Branch
	// Submodules are all that the task sees.
	Submodules []worktree.Submodule `json:",omitempty"`
}

// outcome is an execution on its way back.
type outcome struct {
	answer
	Failure *agents.Failure `json:",omitempty"`
	// Dir is empty if no work was saved, and then Tip is too.
	Dir        string
	Tip        worktree.Tip         `json:",omitzero"`
	Notes      []string             `json:",omitempty"`
	Incomplete bool                 `json:",omitempty"`
	Submodules []worktree.Submodule `json:",omitempty"`
	Records    []journal.Record
	Transcript []byte `json:",omitempty"`
	// Withdrawn and HandedBack say why the try was cut short.
	Fatal, Withdrawn, HandedBack, Provisional bool
}

// failureOf gives an error as a Failure, which can travel.
func failureOf(err error, redact func([]byte) []byte) *agents.Failure {
	if err == nil {
		return nil
	}
	failure := agents.Failure{Fault: agents.Terminal}
	if known, ok := errors.AsType[*agents.Failure](err); ok {
		failure = *known
	}
	failure.Message = agents.Clip(string(redact([]byte(err.Error()))), messageLimit)
	return &failure
}

// progress is what a heartbeat carries.
type progress struct {
	// Records are the first and the latest, numbered by Seq. The outcome has them all.
	Records []journal.Record `json:",omitempty"`
	// Spent is the usage that Records leave out. It counts only if the worker is lost.
	Spent *journal.Usage `json:",omitempty"`
	// Questions wait for a person.
	Questions []question `json:",omitempty"`
}

// question is a tool use that needs approval.
type question struct {
	ID   int
	Text string
}

// verdict answers a question.
type verdict struct {
	ID       int
	Approved bool
}
