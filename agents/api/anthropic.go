package api

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"wf/agents"
)

// The models of the tiers at Anthropic.
const (
	Haiku  = "claude-haiku-5-5"
	Sonnet = "claude-sonnet-5-6"
	Opus   = "claude-opus-5-6"
)

// maxOutput is the limit on a reply's tokens, which this API demands.
const maxOutput = 32_000

// anthropic speaks the Messages API.
type anthropic struct {
	url    string
	header http.Header
}

func newAnthropic(url, key, bearer string) anthropic {
	header := http.Header{"Content-Type": {"application/json"}, "Anthropic-Version": {"2023-06-01"}}
	if key != "" {
		header.Set("X-Api-Key", key)
	} else if bearer != "" {
		header.Set("Authorization", "Bearer "+bearer)
	}
	base := strings.TrimSuffix(strings.TrimRight(cmp.Or(url, "https://api.anthropic.com"), "/"), "/v1")
	return anthropic{url: base + "/v1/messages", header: header}
}

func (anthropic) defaultModel(context.Context) (string, error) { return Sonnet, nil }

func (a anthropic) complete(ctx context.Context, c *conversation, tools []tool) (reply, error) {
	var r messagesReply
	for e, err := range post[messagesEvent](ctx, a.url, a.header, newMessagesRequest(c, tools)) {
		if err == nil {
			err = r.add(e)
		}
		if err != nil {
			return reply{usage: r.usage}, err
		}
		if e.Type == "message_stop" {
			return r.finish()
		}
	}
	return reply{usage: r.usage}, errCut
}

type messagesRequest struct {
	Model     string         `json:"model"`
	MaxTokens int            `json:"max_tokens"`
	Stream    bool           `json:"stream"`
	System    []block        `json:"system"`
	Tools     []messagesTool `json:"tools,omitempty"`
	Messages  []messagesTurn `json:"messages"`
	Output    struct {
		Effort string `json:"effort"`
	} `json:"output_config,omitzero"`
}

type messagesTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"input_schema"`
}

type messagesTurn struct {
	Role    string  `json:"role"`
	Content []block `json:"content"`
}

// block is a content block of any type.
type block struct {
	Type      string          `json:"type"`
	Text      string          `json:"text,omitempty"`
	Thinking  *string         `json:"thinking,omitempty"`
	Signature string          `json:"signature,omitempty"`
	Data      string          `json:"data,omitempty"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
	UseID     string          `json:"tool_use_id,omitempty"`
	Content   json.RawMessage `json:"content,omitempty"`
	IsError   bool            `json:"is_error,omitempty"`
	Cache     json.RawMessage `json:"cache_control,omitempty"`
}

// newMessagesRequest marks two prefixes for the cache: the tools with the
// system prompt, and the conversation so far.
func newMessagesRequest(c *conversation, tools []tool) messagesRequest {
	cache := json.RawMessage(`{"type":"ephemeral"}`)
	req := messagesRequest{Model: c.Model, MaxTokens: maxOutput, Stream: true, System: []block{{Type: "text", Text: c.System, Cache: cache}}}
	req.Output.Effort = c.Effort
	for _, t := range tools {
		req.Tools = append(req.Tools, messagesTool{t.name, t.description, t.schema})
	}
	for i, m := range c.Messages {
		turn := messagesTurn{Role: roleUser, Content: blocksOf(m)}
		if m.Role == roleModel {
			turn.Role = roleModel
		}
		if i == len(c.Messages)-1 && len(turn.Content) > 0 {
			turn.Content[len(turn.Content)-1].Cache = cache
		}
		req.Messages = append(req.Messages, turn)
	}
	return req
}

func blocksOf(m message) (blocks []block) {
	if m.Verbatim != nil {
		blocks = make([]block, len(m.Verbatim))
		for i, part := range m.Verbatim {
			_ = json.Unmarshal(part, &blocks[i]) // closeBlock wrote it
		}
		return blocks
	}
	if strings.TrimSpace(m.Text) != "" {
		blocks = append(blocks, block{Type: "text", Text: m.Text})
	}
	for _, use := range m.Uses {
		blocks = append(blocks, block{Type: "tool_use", ID: use.ID, Name: use.Name, Input: use.object()})
	}
	for _, r := range m.Results {
		text, _ := json.Marshal(r.Text)
		blocks = append(blocks, block{Type: "tool_result", UseID: r.ID, Content: text, IsError: r.Failed})
	}
	return blocks
}

type messagesEvent struct {
	Type    string
	Message struct{ Usage messagesUsage }
	Usage   messagesUsage
	Block   block `json:"content_block"`
	Delta   struct {
		Text, Thinking, Signature string

		JSON       string `json:"partial_json"`
		StopReason string `json:"stop_reason"`
	}
	Error struct{ Type, Message string }
}

type messagesUsage struct {
	Input      int `json:"input_tokens"`
	CacheRead  int `json:"cache_read_input_tokens"`
	CacheWrite int `json:"cache_creation_input_tokens"`
	Output     int `json:"output_tokens"`
}

// messagesReply joins the events of a stream, whose blocks come one by one.
type messagesReply struct {
	reply
	open       block
	streamed   strings.Builder // into the open block
	stopReason string
}

func (r *messagesReply) add(e messagesEvent) error {
	switch e.Type {
	case "message_start", "message_delta": // both carry running totals
		u := cmp.Or(e.Usage, e.Message.Usage)
		r.usage.InputTokens = max(r.usage.InputTokens, u.Input+u.CacheRead+u.CacheWrite)
		r.usage.OutputTokens = max(r.usage.OutputTokens, u.Output)
		r.stopReason = cmp.Or(e.Delta.StopReason, r.stopReason)
	case "content_block_start":
		r.open = e.Block
		r.streamed.Reset()
	case "content_block_delta":
		r.streamed.WriteString(e.Delta.Text + e.Delta.Thinking + e.Delta.JSON)
		r.open.Signature = cmp.Or(e.Delta.Signature, r.open.Signature)
	case "content_block_stop":
		r.closeBlock()
	case "error":
		return agents.Classify(0, e.Error.Type+": "+e.Error.Message)
	}
	return nil
}

func (r *messagesReply) closeBlock() {
	b, streamed := r.open, r.streamed.String()
	switch b.Type {
	case "text":
		b.Text += streamed
		if r.Text += b.Text; strings.TrimSpace(b.Text) == "" {
			return // the API sends such blocks, and refuses them
		}
	case "thinking":
		b.Thinking, r.Reasoning = &streamed, r.Reasoning+streamed
	case "tool_use":
		use := toolUse{ID: b.ID, Name: b.Name, Input: cmp.Or(streamed, string(b.Input))}
		b.Input, r.Uses = use.object(), append(r.Uses, use)
	}
	part, _ := json.Marshal(b) // it was read from JSON
	r.Verbatim = append(r.Verbatim, part)
}

func (r *messagesReply) finish() (reply, error) {
	r.Role, r.clipped = roleModel, r.stopReason == "max_tokens" || r.stopReason == "model_context_window_exceeded"
	if r.stopReason == "refusal" {
		return r.reply, agents.Failf(agents.Terminal, "the model refused the task")
	}
	return r.reply, nil
}
