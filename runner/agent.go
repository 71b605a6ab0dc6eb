package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"sync"

	"wf/agents"
	"wf/journal"
	"wf/worktree"
)

// agentTask is the part of a task that only agents have.
type agentTask struct {
	Prompt, Definition, Briefing string
	Schema                       json.RawMessage `json:",omitempty"`
	Backend, Model, Effort       string
	Tools                        []string
	MaxTurns                     int
	Commands                     map[string]string
}

func (p *performance) runAgent(ctx context.Context) (answer, error) {
	a, w := p.Agent, p.worktree
	var schema *agents.Schema
	if a.Schema != nil {
		var err error
		if schema, err = agents.CompileSchema(a.Schema); err != nil {
			return answer{}, err
		}
	}
	log := &transcript{path: p.transcript, redact: p.redact}
	defer log.close()

	confined := p.confined()
	req := agents.Request{
		Prompt: p.inward(a.Prompt), Instructions: agents.Paragraphs(p.inward(a.Definition), a.Briefing),
		Model: a.Model, Effort: a.Effort, Permissions: p.Permissions, Tools: a.Tools, MaxTurns: a.MaxTurns,
		Commands: a.Commands, Dir: w.Dir, Env: p.environ(), TempDir: w.TempDir, Confined: confined, Transcript: log,
		Exec: func(ctx context.Context, cmd agents.Command) (int, error) { return w.Exec(ctx, cmd, confined) },
		OnActivity: func(a agents.Activity) {
			record := journal.Record{Type: journal.ToolStarted, Tool: agents.Clip(a.Tool, labelLimit), Message: agents.Clip(a.Detail, labelLimit)}
			if a.Done {
				record.Type = journal.ToolCompleted
			}
			p.record(record)
		},
	}
	if !confined {
		// Gemini CLI's sandbox takes only the first five.
		req.Writable = append([]string{p.ws.Repo.CommonDir, w.GitDir, w.TempDir}, p.confinement.writable()...)
	}
	if p.Permissions == agents.Ask {
		req.Approve = p.approve
	}

	p.record(journal.Record{Type: journal.AgentStarted, Backend: a.Backend, Model: a.Model})
	result, err := agents.Answer(ctx, p.entry, req, schema)
	for i, denied := range result.Denied {
		result.Denied[i] = string(p.redact([]byte(denied)))
	}
	p.record(journal.Record{Type: journal.AgentCompleted, Model: result.Model, Usage: new(journal.Usage(result.Usage)), Denied: result.Denied})
	switch {
	case err != nil:
		return answer{Value: mustJSON(result.Text)}, cmp.Or(context.Cause(ctx), err)
	case schema == nil:
		return answer{Value: mustJSON(result.Text)}, nil
	}
	return answer{Value: result.Value}, nil
}

// briefing is what every agent is told about where it is.
func (r *Run) briefing(c *call, job worktree.Job) string {
	user := "The user's checkout is not on a branch."
	if r.attempt.UserBranch != "" {
		user = fmt.Sprintf("The user's branch is %s; never check it out or move it.", r.attempt.UserBranch)
	}
	fate := "What you leave in this folder is saved for you and handed to the next step, so you need not commit."
	if c.permissions == agents.Read {
		fate = "This step is for reading: no later step will see what you change."
	}
	sharers := "All steps"
	if r.fleet != nil {
		sharers = "Only the steps on this machine"
	}
	return fmt.Sprintf("You are one step of a workflow, in a git worktree of your own, on the branch %s. %s "+
		"Work by the user and by earlier steps may show as uncommitted changes. %s Do not use git stash. "+
		"To push, use `git push <remote> HEAD:<name>`. %s share the folder $WF_SCRATCH. "+
		"Your last message is returned to a script, not to a person.", job.Branch, user, fate, sharers)
}

// transcriptLimit bounds what is kept of one call's conversation.
const transcriptLimit = 32 << 20

// transcript makes its file at the first line, and never fails the call.
type transcript struct {
	path   string
	redact func([]byte) []byte

	mu    sync.Mutex
	file  *os.File
	lines wholeLines
	size  int
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.size > transcriptLimit {
		return len(p), nil
	}
	t.write(t.lines.add(p))
	if t.size += len(p); t.size > transcriptLimit {
		t.write(t.lines.add(fmt.Appendf(nil, "\n[wf cut the transcript at %d MB]\n", transcriptLimit>>20)))
	}
	return len(p), nil
}

func (t *transcript) write(lines []byte) {
	if t.file == nil && len(lines) > 0 {
		t.file, _ = journal.CreateFile(t.path)
	}
	if t.file != nil && len(lines) > 0 {
		_, _ = t.file.Write(t.redact(lines))
	}
}

func (t *transcript) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.write(t.lines.rest); t.file != nil {
		t.file.Close()
	}
}
