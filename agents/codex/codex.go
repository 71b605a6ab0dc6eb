// Package codex is the back end for OpenAI's Codex CLI, through "codex exec".
package codex

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"wf/agents"
	"wf/agents/internal/program"
)

// Backend starts Codex for each turn.
type Backend struct{ Command []string }

// Run implements agents.Backend. The schema goes in the prompt: Codex sends an
// --output-schema in strict mode, where providers refuse optional properties.
func (b Backend) Run(ctx context.Context, req agents.Request) (agents.Result, error) {
	ctx, turn := program.NewTurn(ctx, req)
	args := slices.Concat(b.Command,
		[]string{"exec", "--json", "--skip-git-repo-check", "--config=approval_policy=never"},
		program.Option("--model", req.Model),
		sandboxFlags(req))
	if req.Effort != "" {
		args = append(args, "--config=model_reasoning_effort="+strconv.Quote(req.Effort))
	}
	if !req.Allows("WebSearch") {
		args = append(args, "--config=web_search=disabled")
	}
	if turn.Session.ID != "" {
		args = append(args, "resume", turn.Session.ID)
	}
	in := program.Invocation{Args: append(args, "-"), Stdin: strings.NewReader(req.WholePrompt())}
	return turn.Finish(program.Events(ctx, turn, in, stream{turn}.handle))
}

// sandboxFlags never nests sandboxes: inside another, Codex's own fails every
// command while Codex still exits 0.
func sandboxFlags(req agents.Request) []string {
	if !req.NeedsOwnSandbox() {
		return []string{"--sandbox=danger-full-access"}
	}
	flags := []string{"--sandbox=workspace-write", "--config=sandbox_workspace_write.network_access=true"}
	for _, dir := range program.WritableDirs(req) {
		flags = append(flags, "--add-dir="+dir)
	}
	return flags
}

// event holds the fields that wf reads, of all events.
type event struct {
	Type     string
	ThreadID string `json:"thread_id"`
	Item     item
	Error    struct{ Message string }
	Usage    struct {
		Input  int `json:"input_tokens"`
		Output int `json:"output_tokens"`
	}
}

type item struct {
	ID, Type, Status     string
	Text, Command, Query string
	Server, Tool         string
	Changes              []struct{ Path string }
}

type stream struct{ *program.Turn }

// handle passes over plain "error" events: Codex reports its retries so.
func (s stream) handle(e event) {
	switch e.Type {
	case "thread.started":
		s.Session.ID = e.ThreadID
	case "item.started", "item.completed":
		s.item(e.Item, e.Type == "item.completed")
	case "turn.completed":
		s.Closed = true
		s.SetTotal(agents.Usage{InputTokens: e.Usage.Input, OutputTokens: e.Usage.Output})
	case "turn.failed":
		s.Failure = agents.Classify(0, e.Error.Message)
	}
}

func (s stream) item(it item, completed bool) {
	tool, detail := it.Type, cmp.Or(it.Command, it.Query)
	switch it.Type {
	case "agent_message":
		s.Unsay()
		s.Say(it.Text)
		return
	case "command_execution":
		tool = "shell"
	case "file_change":
		for _, change := range it.Changes {
			detail += " " + change.Path
		}
	case "mcp_tool_call":
		tool = it.Server + "." + it.Tool
	case "web_search":
	default:
		return
	}
	if !s.Running(it.ID) { // a command may end rounds later, even after the answer
		s.Round()
		s.Begin(it.ID, tool, detail)
	}
	if it.Status == "declined" {
		s.Deny(it.ID)
	}
	if completed {
		s.End(it.ID)
	}
}
