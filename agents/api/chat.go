package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/sashabaranov/go-openai"

	"wf/agents"
)

// chatRequest has messages of its own, since the library's have no room for
// what other providers want back.
type chatRequest struct {
	openai.ChatCompletionRequest
	Messages []chatMessage `json:"messages"`
}

// chatMessage is a message, or in a stream a piece of one.
type chatMessage struct {
	Role      string     `json:"role"`
	Content   string     `json:"content,omitempty"`
	Refusal   string     `json:"refusal,omitempty"`
	Reasoning *string    `json:"reasoning_content,omitempty"`
	Details   []detail   `json:"reasoning_details,omitempty"`
	Calls     []chatCall `json:"tool_calls,omitempty"`
	CallID    string     `json:"tool_call_id,omitempty"`
}

type chatCall struct {
	openai.ToolCall
	Extra json.RawMessage `json:"extra_content,omitempty"`
}

// noThought stands for empty reasoning. DeepSeek and Kimi want the field in
// every reply that they get back, and some of their models refuse it empty.
const noThought = " "

func newChatRequest(c *conversation, tools []tool) chatRequest {
	req := chatRequest{Messages: []chatMessage{{Role: openai.ChatMessageRoleSystem, Content: c.System}}}
	req.Model, req.ReasoningEffort, req.Stream, req.StreamOptions = c.Model, c.Effort, true, &openai.StreamOptions{IncludeUsage: true}
	for _, t := range tools {
		req.Tools = append(req.Tools, openai.Tool{
			Type: openai.ToolTypeFunction, Function: &openai.FunctionDefinition{Name: t.name, Description: t.description, Parameters: t.schema},
		})
	}
	thinks := slices.ContainsFunc(c.Messages, func(m message) bool { return m.Reasoning != "" })
	for _, m := range c.Messages {
		for _, result := range m.Results {
			req.Messages = append(req.Messages, chatMessage{Role: roleTool, CallID: result.ID, Content: result.Text})
		}
		if m.Role == roleTool {
			continue
		}
		out := chatMessage{Role: m.Role, Content: m.Text, Details: m.Details}
		for _, use := range m.Uses {
			function := openai.FunctionCall{Name: use.Name, Arguments: string(use.object())}
			out.Calls = append(out.Calls, chatCall{openai.ToolCall{ID: use.ID, Type: openai.ToolTypeFunction, Function: function}, use.Extra})
		}
		if thinks && m.Role == roleModel {
			out.Reasoning = new(cmp.Or(m.Reasoning, noThought))
		}
		req.Messages = append(req.Messages, out)
	}
	return req
}

type chatChunk struct {
	Choices []struct {
		Delta  chatMessage
		Reason openai.FinishReason `json:"finish_reason"`
	}
	Usage *openai.Usage
	Error json.RawMessage
}

// chatReply joins the chunks of a stream.
type chatReply struct {
	reply
	text, thought strings.Builder
	thinks        bool
	calls         []*openCall
	reason        openai.FinishReason
}

type openCall struct {
	toolUse
	index     int
	arguments strings.Builder
}

func (r *chatReply) add(chunk chatChunk) error {
	if u := chunk.Usage; u != nil { // Gemini counts its thoughts in the total alone
		r.usage = agents.Usage{InputTokens: u.PromptTokens, OutputTokens: max(u.CompletionTokens, u.TotalTokens-u.PromptTokens)}
	} else if chunk.Choices == nil && chunk.Error != nil {
		return agents.Classify(0, string(chunk.Error))
	}
	for _, choice := range chunk.Choices {
		delta := choice.Delta
		r.reason = cmp.Or(choice.Reason, r.reason)
		r.text.WriteString(delta.Content + delta.Refusal)
		if delta.Reasoning != nil {
			r.thinks = true
			r.thought.WriteString(*delta.Reasoning)
		}
		for _, piece := range delta.Details {
			r.Details = addDetail(r.Details, piece)
		}
		for _, piece := range delta.Calls {
			call := r.callOf(piece)
			call.Name = cmp.Or(call.Name, piece.Function.Name)
			call.arguments.WriteString(piece.Function.Arguments)
			if call.Extra == nil {
				call.Extra = piece.Extra
			}
		}
	}
	return nil
}

// callOf finds the call that a piece continues. Some servers give every call
// the index 0, and tell them apart by id alone. Gemini may give neither, and
// then a name begins a call.
func (r *chatReply) callOf(piece chatCall) *openCall {
	index := *cmp.Or(piece.Index, new(0))
	begins := piece.Index == nil && piece.ID == "" && piece.Function.Name != ""
	for _, call := range slices.Backward(r.calls) {
		if !begins && call.index == index && (piece.ID == "" || piece.ID == call.ID) {
			return call
		}
	}
	r.calls = append(r.calls, &openCall{index: index, toolUse: toolUse{ID: piece.ID}})
	return r.calls[len(r.calls)-1]
}

func (r *chatReply) finish() (reply, error) {
	r.Role, r.Text, r.clipped = roleModel, r.text.String(), r.reason == openai.FinishReasonLength
	if r.thinks {
		r.Reasoning = cmp.Or(r.thought.String(), noThought)
	}
	for i, call := range r.calls {
		call.ID, call.Input = cmp.Or(call.ID, fmt.Sprint("call_", i)), call.arguments.String()
		r.Uses = append(r.Uses, call.toolUse)
	}
	switch r.reason {
	case "", "error": // as OpenRouter ends a stream whose provider has failed
		return r.reply, errCut
	case openai.FinishReasonContentFilter:
		return r.reply, errFiltered
	}
	return r.reply, nil
}

// detail is a block of reasoning at OpenRouter: a text, a summary or encrypted data.
type detail struct {
	Type      string `json:"type"`
	ID        string `json:"id,omitempty"`
	Index     *int   `json:"index,omitempty"`
	Format    string `json:"format,omitempty"`
	Text      string `json:"text,omitempty"`
	Summary   string `json:"summary,omitempty"`
	Data      string `json:"data,omitempty"`
	Signature string `json:"signature,omitempty"`
}

// addDetail joins the pieces of a text or summary, since a signature holds only
// for the whole. Their index does not tell blocks apart; a signature ends one.
func addDetail(details []detail, piece detail) []detail {
	if len(details) > 0 && piece.Data == "" {
		if last := &details[len(details)-1]; last.Type == piece.Type && last.Signature == "" {
			last.Text, last.Summary = last.Text+piece.Text, last.Summary+piece.Summary
			last.Signature, last.Format = piece.Signature, cmp.Or(last.Format, piece.Format)
			return details
		}
	}
	return append(details, piece)
}
