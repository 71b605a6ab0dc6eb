package agents

import (
	"slices"
	"strings"
)

// PromptWithSchema gives the prompt for a back end that has no other way to
// pass the schema on.
func (r Request) PromptWithSchema() string {
	if r.Schema == nil {
		return r.Prompt
	}
	return Paragraphs(r.Prompt, "Your final answer must be one JSON value and nothing else. It must fit this JSON Schema:\n"+string(r.Schema))
}

// WholePrompt gives the prompt for a back end that takes nothing else. A
// conversation that goes on has had its instructions already.
func (r Request) WholePrompt() string {
	if r.Instructions == "" || r.Session != "" {
		return NoCommand(r.PromptWithSchema())
	}
	return Paragraphs("<instructions>\n"+r.Instructions+"\n</instructions>", r.PromptWithSchema())
}

// NoCommand keeps an agent program from taking a prompt such as "/init is slow" for its command of that name.
func NoCommand(prompt string) string {
	if strings.HasPrefix(strings.TrimSpace(prompt), "/") {
		return "Your task:\n" + prompt
	}
	return prompt
}

// AllTools reports whether the call leaves the choice of tools to the back end.
func (r Request) AllTools() bool { return r.Tools == nil || slices.Contains(r.Tools, "*") }

// Allows reports whether the call may use a tool that goes by any of the names.
// Case does not count, nor does a pattern, as in "Bash(git diff:*)".
func (r Request) Allows(names ...string) bool {
	return r.AllTools() || slices.ContainsFunc(r.Tools, func(listed string) bool {
		listed, _, _ = strings.Cut(listed, "(")
		return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, listed) })
	})
}

// NeedsOwnSandbox reports whether it falls to the back end to confine the call.
func (r Request) NeedsOwnSandbox() bool { return !r.Confined && r.Permissions != Full }
