// Package claude is the back end for Claude Code. It drives the program as its
// SDK does, by JSON lines in both directions, and stands in for the person who
// would answer permission prompts.
package claude

import (
	"context"
	"encoding/json"
	"io"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"wf/agents"
	"wf/agents/internal/program"
)

// HasSandbox says whether Claude Code is sure to confine itself on this system.
// On Linux it needs bubblewrap, and runs commands unconfined without it.
const HasSandbox = runtime.GOOS == "darwin"

// Backend starts Claude Code for each turn.
type Backend struct{ Command []string }

// Run implements agents.Backend.
func (b Backend) Run(ctx context.Context, req agents.Request) (agents.Result, error) {
	if err := program.CheckAddresses(req, `ANTHROPIC_\w*BASE_URL`, ".claude/settings.json", ".claude/settings.local.json"); err != nil {
		return agents.Result{}, err
	}
	asTool := fitsTool(req.Schema)
	res, err := b.run(ctx, req, asTool)
	if asTool && err != nil && strings.Contains(err.Error(), "--json-schema is not a valid") {
		return b.run(ctx, req, false) // it is stricter than the standard, and says so before it spends
	}
	return res, err
}

// run passes the schema as a tool's, or else in the prompt.
func (b Backend) run(ctx context.Context, req agents.Request, asTool bool) (agents.Result, error) {
	instructions, err := program.TempFile(req, "instructions-*.md", []byte(req.Instructions))
	if err != nil {
		return agents.Result{}, err
	}
	ctx, turn := program.NewTurn(ctx, req)
	args := slices.Concat(b.Command,
		[]string{"--print", "--verbose", "--input-format=stream-json", "--output-format=stream-json"},
		program.Option("--append-system-prompt-file", instructions),
		program.Option("--model", req.Model),
		program.Option("--effort", req.Effort),
		program.Option("--resume", turn.Session.ID),
		permissionFlags(req))
	if req.MaxTurns > 0 {
		args = append(args, "--max-turns="+strconv.Itoa(req.MaxTurns))
	}
	prompt := req.PromptWithSchema()
	if asTool {
		prompt, args = req.Prompt, append(args, "--json-schema="+string(req.Schema))
	}

	stdin := program.NewInput()
	defer stdin.Close()
	_, _ = io.WriteString(stdin, userLine(agents.NoCommand(prompt)))
	s := &stream{Turn: turn, req: req, replies: stdin}
	exit, err := program.Events(ctx, turn, program.Invocation{
		Args: args,
		Env: []string{
			"MAX_STRUCTURED_OUTPUT_RETRIES=1", // agents.Answer counts the tries
			// It would answer before a subagent has finished, and not exit while a server runs.
			"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1",
		},
		Stdin: stdin,
	}, s.handle)
	if s.missedSchema {
		exit.Code = 0 // the turn has an answer, for agents.Answer to repair
	}
	return turn.Finish(exit, err)
}

// fitsTool reports whether Claude Code can take the schema as the input of its
// StructuredOutput tool. That must be a plain object, and it travels as one
// argument.
func fitsTool(schema json.RawMessage) bool {
	var top struct {
		Type                string
		AnyOf, OneOf, AllOf json.RawMessage
	}
	return len(schema) < 100<<10 && json.Unmarshal(schema, &top) == nil && top.Type == "object" &&
		top.AnyOf == nil && top.OneOf == nil && top.AllOf == nil
}

func userLine(prompt string) string {
	return `{"type":"user","message":{"role":"user","content":` + encode(prompt) + "}}\n"
}

// encode is for values of this package, which all have a JSON form.
func encode(v any) string {
	data, _ := json.Marshal(v)
	return string(data)
}
