package api

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"wf/agents"
	"wf/agents/internal/program"
)

// conversation is what the model is sent, in no dialect.
type conversation struct {
	Model, Effort, System string
	Messages              []message
}

// The roles of messages.
const (
	roleUser  = "user"
	roleModel = "assistant"
	roleTool  = "tool"
)

type message struct {
	Role      string       `json:"role"`
	Text      string       `json:"text,omitempty"`
	Reasoning string       `json:"reasoning,omitempty"`
	Uses      []toolUse    `json:"uses,omitempty"`
	Results   []toolResult `json:"results,omitempty"`
	// Verbatim is a reply's parts, for a provider that wants them back as they
	// were. Its signed reasoning holds only while all that came before is unchanged.
	Verbatim []json.RawMessage `json:"verbatim,omitempty"`
	Details  []detail          `json:"details,omitempty"`
}

type toolUse struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	Input string `json:"input"` // as the model wrote it, so not always JSON
	// Extra holds Gemini's thought signature, which it wants back for as long as the use.
	Extra json.RawMessage `json:"extra,omitempty"`
}

// object gives the input in a form that a provider accepts back.
func (u toolUse) object() json.RawMessage {
	if input := []byte(strings.TrimSpace(u.Input)); json.Valid(input) && input[0] == '{' {
		return input
	}
	return json.RawMessage("{}")
}

type toolResult struct {
	ID     string `json:"id"`
	Text   string `json:"text"`
	Failed bool   `json:"failed,omitempty"`
}

func (a *agent) add(m message) {
	a.talk.Messages = append(a.talk.Messages, m)
	a.record(m)
}

func (a *agent) log(role, text string) { a.record(message{Role: role, Text: text}) }

// record leaves out what only the provider can read.
func (a *agent) record(m message) {
	m.Verbatim, m.Details, m.Uses = nil, nil, slices.Clone(m.Uses)
	for i := range m.Uses {
		m.Uses[i].Extra = nil
	}
	enc := json.NewEncoder(a.req.Transcript)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(m) // a full log does not fail a call
}

// save puts the conversation in the call's temporary folder, so that it lives
// as long as the call, and gives its name as the session.
func (c *conversation) save(req agents.Request) (string, error) {
	data, err := json.Marshal(c)
	if err != nil {
		return "", err
	}
	path, err := program.TempFile(req, "conversation-*.json", data)
	return filepath.Base(path), err
}

func (c *conversation) load(req agents.Request) error {
	root, err := os.OpenRoot(req.TempDir)
	if err != nil {
		return err
	}
	defer root.Close()
	data, err := worktree{root}.read(req.Session)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, c)
}

// bytesPerToken is low for prose and about right for code, so estimates err high.
const bytesPerToken = 3

func (m message) size() int {
	size, verbatim := len(m.Text)+len(m.Reasoning)+20, 0
	for _, part := range m.Verbatim {
		verbatim += len(part)
	}
	for _, d := range m.Details {
		size += len(d.Text) + len(d.Summary)
	}
	for _, u := range m.Uses {
		size += len(u.Input) + 50
	}
	for _, r := range m.Results {
		size += len(r.Text) + 50
	}
	return max(size, verbatim)
}

func (c *conversation) tokens() int {
	size := len(c.System)
	for _, m := range c.Messages {
		size += m.size()
	}
	return size / bytesPerToken
}

const cleared = "[cleared to make room; use the tool again if you need this]"

// fit keeps the conversation within a window, with room for a reply, and
// reports whether it changed anything. It drops the reasoning that a change
// would void, clears the oldest tool results, and then drops the oldest rounds.
// It makes much room at once, since each change costs the provider's cache.
// What the user said and the last round stay.
func (c *conversation) fit(window int) bool {
	before := c.tokens()
	if before <= window*4/5 {
		return false
	}
	for i := range c.Messages {
		m := &c.Messages[i]
		if m.Verbatim != nil {
			m.Verbatim, m.Reasoning = nil, ""
		}
		m.Details = slices.DeleteFunc(m.Details, func(d detail) bool { return strings.HasPrefix(d.Format, "anthropic") })
	}
	for i := 0; i < len(c.Messages)-2 && c.tokens() > window/2; i++ {
		for j, r := range c.Messages[i].Results {
			if len(r.Text) > len(cleared) {
				c.Messages[i].Results[j].Text = cleared
			}
		}
	}
	for c.tokens() > window/2 {
		i := slices.IndexFunc(c.Messages, func(m message) bool { return m.Role == roleTool })
		if i < 1 || i == len(c.Messages)-1 {
			break
		}
		c.Messages = slices.Delete(c.Messages, i-1, i+1)
	}
	if last := c.Messages[len(c.Messages)-1].Results; c.tokens() > window*4/5 {
		for i := range last {
			last[i].Text = agents.Clip(last[i].Text, max(window*bytesPerToken/4/len(last), len(cleared)))
		}
	}
	return c.tokens() < before
}

// overflowed reports whether a provider refused a request as too long.
func overflowed(f *agents.Failure) bool {
	text := strings.ToLower(f.Message)
	return slices.ContainsFunc([]string{
		"prompt is too long", "context length", "context_length", "context size", "context window", "context limit",
		"maximum number of tokens allowed", "model token limit",
	}, func(phrase string) bool { return strings.Contains(text, phrase) })
}
