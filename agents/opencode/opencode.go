// Package opencode is the back end for opencode, through "opencode run". Its
// ACP mode would report the usage of the last request alone.
package opencode

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"wf/agents"
	"wf/agents/internal/program"
)

// Backend starts opencode for each turn.
type Backend struct{ Command []string }

// Run implements agents.Backend.
func (b Backend) Run(ctx context.Context, req agents.Request) (agents.Result, error) {
	if err := program.CheckAddresses(req, "baseURL", "opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"); err != nil {
		return agents.Result{}, err
	}
	logged, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	ctx, turn := program.NewTurn(logged, req)
	args := slices.Concat(b.Command,
		// --auto keeps the user's deny rules. A title saves the request that would invent one.
		[]string{"run", "--format=json", "--auto", "--title=" + strings.TrimSpace("wf "+agents.Getenv(req.Env, "WF_LABEL"))},
		[]string{"--print-logs", "--log-level=ERROR"},
		program.Option("--model", req.Model),
		program.Option("--variant", req.Effort),
		program.Option("--session", turn.Session.ID))
	in := program.Invocation{Args: args, Env: environment(req), Stdin: strings.NewReader(req.WholePrompt())}
	in.Log = func(line string) {
		if f := loggedFailure(line); f != nil {
			stop(f)
		}
	}
	s := &stream{Turn: turn}
	exit, err := program.Events(ctx, turn, in, s.handle)
	if s.answer != "" {
		turn.Unsay()
		turn.Say(s.answer)
	}
	if s.recovered && exit.Code == 1 {
		exit.Code = 0 // it exits so after any error event
	}
	if f, ok := errors.AsType[*agents.Failure](context.Cause(logged)); ok {
		err = f // even if the program ended first
	}
	return turn.Finish(exit, err)
}

// permissions pairs opencode's permissions with the tools' names in Claude Code.
var permissions = [][]string{
	{"bash"}, {"edit", "Write"}, {"read"}, {"grep"}, {"glob"}, {"webfetch"}, {"websearch"}, {"task", "Agent"}, {"skill"},
}

func environment(req agents.Request) []string {
	// It works in $PWD, whatever its real folder. Its snapshots would copy the
	// worktree at each step, to keep what wf keeps anyway.
	env := []string{
		"PWD=" + req.Dir,
		"OPENCODE_CONFIG_CONTENT=" + cmp.Or(agents.Getenv(req.Env, "OPENCODE_CONFIG_CONTENT"), `{"snapshot":false}`),
	}
	var denied []string
	for _, names := range permissions {
		if !req.Allows(names...) {
			denied = append(denied, `"`+names[0]+`":"deny"`)
		}
	}
	if denied == nil {
		return env
	}
	// The last rule that matches wins, so the user's keep their order and ours follow.
	if own := strings.TrimSpace(agents.Getenv(req.Env, "OPENCODE_PERMISSION")); strings.Contains(own, ":") {
		denied = slices.Insert(denied, 0, own[1:len(own)-1])
	}
	return append(env, "OPENCODE_PERMISSION={"+strings.Join(denied, ",")+"}")
}
