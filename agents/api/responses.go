package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/sashabaranov/go-openai"

	"wf/agents"
)

// responses speaks OpenAI's Responses API, without which its newer models use
// no tools. It has the provider store nothing.
type responses struct{ openAI }

func (o responses) complete(ctx context.Context, c *conversation, tools []tool) (reply, error) {
	stream, err := o.client.CreateResponseStream(ctx, responsesRequest(c, tools))
	if err != nil {
		return reply{}, err
	}
	defer stream.Close()

	r := reply{message: message{Role: roleModel}}
	for {
		e, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return r, errCut
		} else if err != nil {
			return r, streamFailure(err)
		}
		switch e.Type {
		case openai.ResponseStreamEventOutputItemDone:
			r.addItem(e)
		case openai.ResponseStreamEventError:
			return r, responseFailure(cmp.Or(e.Error, &openai.ResponseError{Code: e.Code, Message: e.Message}))
		case openai.ResponseStreamEventCompleted, openai.ResponseStreamEventIncomplete, openai.ResponseStreamEventFailed:
			err := r.end(e)
			return r, err
		}
	}
}

// streamFailure classifies an error that the provider sent in place of an event.
func streamFailure(err error) error {
	if refusal, ok := errors.AsType[*openai.APIError](err); ok {
		return agents.Classify(0, fmt.Sprintf("%s (%s, code %v)", refusal.Message, refusal.Type, refusal.Code))
	}
	return err
}

func responsesRequest(c *conversation, tools []tool) openai.CreateResponseRequest {
	req := openai.CreateResponseRequest{
		Model: c.Model, Instructions: c.System, Store: new(false),
		Include: []openai.ResponseInclude{openai.ResponseIncludeReasoningEncryptedContent},
	}
	if c.Effort != "" {
		req.Reasoning = &openai.ResponseReasoning{Effort: c.Effort}
	}
	for _, t := range tools {
		function := openai.NewResponseFunctionTool(openai.FunctionDefinition{Name: t.name, Description: t.description, Parameters: t.schema})
		function.Parameters["strict"] = false // or optional arguments may become required
		req.Tools = append(req.Tools, function)
	}
	var input []any
	for _, m := range c.Messages {
		for _, item := range m.Verbatim {
			input = append(input, item)
		}
		if m.Verbatim != nil {
			continue
		}
		if m.Text != "" {
			input = append(input, openai.ResponseInputMessage{Role: m.Role, Content: m.Text})
		}
		for _, use := range m.Uses {
			input = append(input, openai.ResponseOutputItem{Type: "function_call", CallID: use.ID, Name: use.Name, Arguments: string(use.object())})
		}
		for _, result := range m.Results {
			input = append(input, openai.ResponseFunctionCallOutput{Type: "function_call_output", CallID: result.ID, Output: result.Text})
		}
	}
	req.Input = input
	return req
}

func (r *reply) addItem(e openai.ResponseStreamEvent) {
	var raw struct{ Item json.RawMessage }
	if e.Item == nil || json.Unmarshal(e.Raw, &raw) != nil {
		return
	}
	r.Verbatim = append(r.Verbatim, raw.Item)
	switch e.Item.Type {
	case "message":
		r.Text = "" // those before the last are commentary
		for _, part := range e.Item.Content {
			r.Text += part.Text + part.Refusal
		}
	case "function_call":
		r.Uses = append(r.Uses, toolUse{ID: e.Item.CallID, Name: e.Item.Name, Input: e.Item.Arguments})
	}
}

func (r *reply) end(e openai.ResponseStreamEvent) error {
	response := cmp.Or(e.Response, &openai.CreateResponseResponse{})
	if u := response.Usage; u != nil {
		r.usage = agents.Usage{InputTokens: u.InputTokens, OutputTokens: u.OutputTokens}
	}
	if e.Type == openai.ResponseStreamEventFailed {
		return responseFailure(cmp.Or(response.Error, &openai.ResponseError{Code: "server_error"}))
	}
	if why := response.IncompleteDetails; why != nil && why.Reason == string(openai.FinishReasonContentFilter) {
		return errFiltered
	}
	r.clipped = e.Type == openai.ResponseStreamEventIncomplete
	return nil
}

func responseFailure(e *openai.ResponseError) error { return agents.Classify(0, e.Code+": "+e.Message) }
