package acp

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	sdk "github.com/coder/acp-go-sdk"

	"wf/agents"
	"wf/internal/git"
	"wf/internal/serve/door"
	"wf/internal/ui"
	"wf/journal"
	"wf/runner"
)

// view turns a run's records into updates. A call that changes several times
// between two looks at the journal is sent once, as it then stands.
type view struct {
	*session
	ws      *runner.Workspace
	changed []int        // calls, in the order of their records
	shown   map[int]bool // calls that the editor knows
	plan    []sdk.PlanEntry
}

func (v *view) record(r *journal.Record, _ []byte, state *journal.State) {
	switch r.Type {
	case journal.StepQueued, journal.StepStarted, journal.StepRetried, journal.ToolStarted, journal.StepCompleted, journal.StepFailed:
		v.changed = append(v.changed, r.Call)
	case journal.Log:
		v.showCalls(state)
		v.update(sdk.UpdateAgentThoughtText(plain(door.LogText(state.Logs[len(state.Logs)-1])) + "\n\n"))
	case journal.Note, journal.JoinConflict:
		v.showCalls(state)
		v.say(plain(r.Message))
	}
}

// plain keeps a line from being read as Markdown's links, images or HTML.
func plain(text string) string {
	return strings.NewReplacer(`\`, `\\`, "[", `\[`, "<", `\<`, "`", "\\`").Replace(ui.Clean(agents.Clip(text, answerLimit)))
}

func (v *view) flush(state *journal.State) bool {
	plan := planOf(state)
	if !slices.EqualFunc(plan, v.plan, func(a, b sdk.PlanEntry) bool { return a.Content == b.Content && a.Status == b.Status }) {
		v.plan = plan
		v.update(sdk.UpdatePlan(plan...))
	}
	v.showCalls(state)
	return true
}

func (v *view) showCalls(state *journal.State) {
	sent := map[int]bool{}
	for _, id := range v.changed {
		if !sent[id] {
			sent[id] = true
			v.showCall(state.History[id-1], state.Dir)
		}
	}
	v.changed = nil
}

// planOf lists the phases that meta announces, and then any others that the script has reached.
func planOf(state *journal.State) (plan []sdk.PlanEntry) {
	unfinished := map[string]bool{}
	for _, c := range state.Calls {
		unfinished[c.Phase] = unfinished[c.Phase] || c.Status != journal.Completed && c.Status != journal.Failed
	}
	returned := state.Status == journal.Completed || state.Status == journal.Partial
	titles := slices.Concat(state.Phases, state.Reached)
	for i, title := range titles {
		if slices.Index(titles, title) < i {
			continue
		}
		entry := sdk.PlanEntry{Content: ui.FirstLine(title), Priority: sdk.PlanEntryPriorityMedium, Status: sdk.PlanEntryStatusPending}
		switch at := slices.Index(state.Reached, title); {
		case at < 0:
		case returned || at < len(state.Reached)-1 && !unfinished[title]:
			entry.Status = sdk.PlanEntryStatusCompleted
		case state.Status == journal.Running:
			entry.Status = sdk.PlanEntryStatusInProgress
		}
		plan = append(plan, entry)
	}
	return plan
}

// What the editor gets of one call, in bytes.
const (
	answerLimit = 4 << 10
	diffBudget  = 1 << 20
)

func (v *view) showCall(c *journal.Call, dir journal.Dir) {
	status, kind := sdk.ToolCallStatusFailed, sdk.ToolKindExecute
	switch c.Status {
	case journal.Queued:
		status = sdk.ToolCallStatusPending
	case journal.Running:
		status = sdk.ToolCallStatusInProgress
	case journal.Completed:
		status = sdk.ToolCallStatusCompleted
	}
	if len(c.Files) > 0 {
		kind = sdk.ToolKindEdit
	} else if c.Kind == "agent" {
		kind = sdk.ToolKindThink
	}
	id, title, content := v.toolCallID("call", c.ID), ui.FirstLine(c.Label), v.content(c, dir)
	if c.Cached {
		title += " (reused)"
	}
	if v.shown[c.ID] {
		v.update(sdk.UpdateToolCall(id, sdk.WithUpdateStatus(status), sdk.WithUpdateKind(kind), sdk.WithUpdateContent(content)))
		return
	}
	v.shown[c.ID] = true
	v.update(sdk.StartToolCall(id, title, sdk.WithStartStatus(status), sdk.WithStartKind(kind), sdk.WithStartContent(content), sdk.WithStartRawInput(c.Summary)))
}

func (v *view) content(c *journal.Call, dir journal.Dir) []sdk.ToolCallContent {
	lines := []string{c.Activity, c.Error}
	if value, err := dir.Read(c.Value); err != nil {
		lines = append(lines, err.Error())
	} else if value != nil {
		for _, cell := range ui.Answer(c, value) {
			lines = append(lines, cell.Text)
		}
	}
	text := agents.Clip(strings.TrimSpace(strings.Join(lines, "\n")), answerLimit)
	content := []sdk.ToolCallContent{}
	if len(c.Files) > 0 {
		diffs, left := v.diffs(c)
		content, text = append(content, diffs...), agents.Paragraphs(text, "On the branch "+string(c.Branch))
		if left > 0 {
			text += fmt.Sprintf("; wf diff %s %d shows %s more", dir.ID(), c.ID, ui.Count(left, "file"))
		}
	}
	if text != "" {
		content = append(content, sdk.ToolContent(sdk.TextBlock(verbatim(text))))
	}
	return content
}

// diffs gives a call's changes to text files, and counts those that are binary or beyond the budget.
func (v *view) diffs(c *journal.Call) (diffs []sdk.ToolCallContent, left int) {
	changes, err := v.ws.Repo.Diff(c.From.Files, c.To.Files)
	if err != nil {
		return nil, len(c.Files)
	}
	const mostFiles = 100
	room := diffBudget
	for _, change := range changes[:min(len(changes), mostFiles)] {
		before, beforeOK := v.text(change.From, room)
		after, afterOK := v.text(change.To, room-len(before))
		if !beforeOK || !afterOK {
			continue
		}
		room -= len(before) + len(after)
		diff := sdk.ToolDiffContent(filepath.Join(v.ws.Repo.Checkout.Dir, change.Path), after)
		if change.From.Exists() {
			diff.Diff.OldText = &before
		}
		diffs = append(diffs, diff)
	}
	return diffs, len(changes) - len(diffs)
}

func (v *view) text(file git.Entry, room int) (string, bool) {
	if !file.Exists() {
		return "", true
	}
	data, err := v.ws.Repo.Read(file.ID)
	if err != nil || len(data) > room || !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return "", false
	}
	return string(v.ws.RedactFile(data)), true
}
