// Package gemini is the back end for Google's Gemini CLI, in its headless mode.
package gemini

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"wf/agents"
	"wf/agents/internal/program"
)

// HasSandbox says whether Gemini CLI can confine itself on this system. Other
// than on macOS it would need a container, which lacks the user's tools.
const HasSandbox = runtime.GOOS == "darwin"

// exitAuth is Gemini CLI's exit status when it has no way to log in.
const exitAuth = 41

// Backend starts Gemini CLI for each turn.
type Backend struct{ Command []string }

// Run implements agents.Backend.
func (b Backend) Run(ctx context.Context, req agents.Request) (agents.Result, error) {
	if err := program.CheckAddresses(req, `GOOGLE_\w+_BASE_URL|CODE_ASSIST_ENDPOINT`, ".env", ".gemini/.env"); err != nil {
		return agents.Result{}, err
	}
	// Policies of the admin tier add to the user's own, where --policy replaces them.
	policy, err := program.TempFile(req, "policy-*.toml", denyRules(req))
	if err != nil {
		return agents.Result{}, err
	}
	ctx, turn := program.NewTurn(ctx, req)
	args := slices.Concat(b.Command,
		[]string{"--output-format=stream-json", "--skip-trust", "--approval-mode=yolo", "--admin-policy=" + policy},
		program.Option("--model", req.Model),
		program.Option("--resume", turn.Session.ID),
		// Its file tools refuse what lies outside the folders that it knows.
		program.Option("--include-directories", agents.Getenv(req.Env, "WF_SCRATCH")))
	sandboxed := HasSandbox && req.NeedsOwnSandbox()
	if sandboxed {
		args = append(args, program.Option("--include-directories", strings.Join(program.WritableDirs(req), ","))...)
	}

	s := &stream{Turn: turn}
	exit, err := program.Events(ctx, turn, program.Invocation{
		Args: args, Env: []string{fmt.Sprint("GEMINI_SANDBOX=", sandboxed)}, Stdin: strings.NewReader(escape(req.WholePrompt())),
	}, s.handle)
	if s.failed || exit.Code == exitAuth {
		turn.Failure = classify(cmp.Or(s.lastError, exit.String()), exit)
	}
	return turn.Finish(exit, err)
}

// escape keeps Gemini CLI from replacing a word such as @Test by the path and
// content of any file with Test in its name. The model gets to see the escapes.
func escape(prompt string) string {
	if !strings.Contains(prompt, "@") {
		return prompt
	}
	return agents.Paragraphs(strings.ReplaceAll(prompt, "@", `\@`),
		"(One backslash was added before each at sign in this message. It is no part of the text: leave it out of all that you write.)")
}

// tools pairs Gemini CLI's tools with their names in Claude Code.
var tools = [][]string{
	{"run_shell_command", "Bash"}, {"write_file", "Write"}, {"replace", "Edit"}, {"read_file", "Read"},
	{"grep_search", "Grep"}, {"glob", "Glob"}, {"web_fetch", "WebFetch"}, {"google_web_search", "WebSearch"},
	{"invoke_agent", "Agent", "Task"}, {"activate_skill", "Skill"},
}

// denyRules takes away the tools that the call may not use, and the plan mode,
// which waits for a person.
func denyRules(req agents.Request) []byte {
	denied := []string{"enter_plan_mode"}
	for _, names := range tools {
		if !req.Allows(names...) {
			denied = append(denied, names[0])
		}
	}
	return fmt.Appendf(nil, "[[rule]]\ntoolName = [\"%s\"]\ndecision = \"deny\"\npriority = 999\n", strings.Join(denied, `", "`))
}

// classify reads stderr too: the events leave out the provider's status.
func classify(message string, exit program.Exit) *agents.Failure {
	f := agents.Classify(0, message)
	switch {
	case exit.Code == exitAuth:
		f.Fault = agents.Auth
	case strings.Contains(exit.Stderr, "TerminalQuotaError"):
		f.Fault = agents.Quota
	case strings.Contains(exit.Stderr, "RetryableQuotaError"): // Google words a rate limit as a spent quota
		f.Fault = agents.Passing
	case f.Fault == agents.Terminal:
		f.Fault = agents.Classify(0, exit.Stderr).Fault
	}
	return f
}

// event holds the fields that wf reads, of all events.
type event struct {
	Type, Status, Model    string
	Role, Content, Message string
	SessionID              string `json:"session_id"`
	ToolID                 string `json:"tool_id"`
	ToolName               string `json:"tool_name"`
	Parameters             json.RawMessage
	Error                  struct{ Type, Message string }
	Stats                  struct {
		Total int `json:"total_tokens"`
		Input int `json:"input_tokens"`
	}
}

type stream struct {
	*program.Turn
	lastError string
	failed    bool
}

func (s *stream) handle(e event) {
	switch e.Type {
	case "init":
		s.Session.ID, s.Model = e.SessionID, e.Model
	case "message":
		if e.Role == "assistant" {
			s.Say(e.Content)
		}
	case "tool_use":
		s.Round()
		s.Begin(e.ToolID, e.ToolName, program.Detail(e.Parameters))
	case "tool_result":
		if e.Error.Type == "policy_violation" || e.Error.Type == "tool_not_registered" {
			s.Deny(e.ToolID)
		}
		s.End(e.ToolID)
	case "error":
		s.lastError = e.Message
		if strings.HasPrefix(e.Message, "Loop detected") || e.Message == "Maximum session turns exceeded" {
			s.Failure = agents.Failf(agents.Terminal, "%s", e.Message) // it gives up, and reports a success
		}
	case "result":
		s.Closed, s.failed, s.lastError = true, e.Status != "success", cmp.Or(e.Error.Message, s.lastError)
		// Its count of output tokens leaves out thoughts, which are paid for.
		s.Usage = agents.Usage{InputTokens: e.Stats.Input, OutputTokens: max(e.Stats.Total-e.Stats.Input, 0)}
	}
}
