package modeltest

import (
	"encoding/json"
	"net/http"
)

// chat is OpenAI's chat completions API.
type chat struct{}

func (chat) parse(_ *http.Request, req *Request) error {
	var body struct {
		Model    string
		Tools    []struct{ Function struct{ Name string } }
		Messages []struct {
			Role    string
			Content content
		}
	}
	err := json.Unmarshal(req.Body, &body)
	req.Model = body.Model
	for _, tool := range body.Tools {
		req.Tools = append(req.Tools, tool.Function.Name)
	}
	for _, m := range body.Messages {
		req.add(m.Role, m.Content)
	}
	return err
}

func (chat) stream(m move) (body, closing []event) {
	if m.use != nil {
		return chatEvents(m, chatDeltas(m), "tool_calls")
	}
	return chatEvents(m, chatDeltas(m), "stop")
}

func chatDeltas(m move) (deltas []object) {
	for _, half := range halves(m.text) {
		deltas = append(deltas, object{"role": "assistant", "content": half})
	}
	if m.use == nil {
		return deltas
	}
	input := halves(string(m.use.Input))
	return append(deltas,
		object{"tool_calls": []object{{"index": 0, "id": "call_" + m.id, "type": "function", "function": object{"name": m.use.Name, "arguments": input[0]}}}},
		object{"tool_calls": []object{{"index": 0, "function": object{"arguments": input[1]}}}})
}

func chatEvents(m move, deltas []object, stop string) (body, closing []event) {
	chunk := func(usage any, choices ...object) event {
		return event{data: object{"id": "chat_" + m.id, "object": "chat.completion.chunk", "model": Model, "choices": append([]object{}, choices...), "usage": usage}}
	}
	for _, delta := range deltas {
		body = append(body, chunk(nil, object{"index": 0, "delta": delta}))
	}
	return body, []event{
		chunk(nil, object{"index": 0, "delta": object{}, "finish_reason": stop}),
		chunk(object{
			"prompt_tokens": m.input, "prompt_tokens_details": object{"cached_tokens": CachedTokens},
			"completion_tokens": OutputTokens, "total_tokens": m.input + OutputTokens,
		}),
		{data: "[DONE]"},
	}
}

func (chat) refusal(_ int, message string) object {
	return object{"error": object{"type": "scripted", "message": message}}
}

func (chat) spentQuota() object {
	return object{"error": object{"type": "insufficient_quota", "code": "insufficient_quota", "message": "You exceeded your current quota."}}
}

// responses is OpenAI's responses API. It refuses as chat does.
type responses struct{ chat }

func (responses) parse(_ *http.Request, req *Request) error {
	var body struct {
		Model        string
		Instructions content
		Tools        []struct{ Name string }
		Input        []struct {
			Type, Role      string
			Content, Output content
		}
	}
	err := json.Unmarshal(req.Body, &body)
	req.Model = body.Model
	req.add("system", body.Instructions)
	for _, tool := range body.Tools {
		req.Tools = append(req.Tools, tool.Name)
	}
	for i, item := range body.Input {
		switch {
		case item.Type == "function_call_output":
			req.add("tool", item.Output)
		case item.Type == "function_call" && (i == 0 || body.Input[i-1].Role != "assistant"):
			req.add("assistant", nil)
		default:
			req.add(item.Role, item.Content)
		}
	}
	return err
}

func (responses) stream(m move) (body, closing []event) {
	id := "resp_" + m.id
	body = append(body, typed("response.created", object{"response": object{"id": id}}))
	item := func(item object) { body = append(body, typed("response.output_item.done", object{"item": item})) }
	if m.text != "" {
		item(object{"type": "message", "id": "msg_" + m.id, "role": "assistant", "content": []object{{"type": "output_text", "text": m.text}}})
	}
	if m.use != nil {
		item(object{"type": "function_call", "call_id": "call_" + m.id, "name": m.use.Name, "arguments": string(m.use.Input)})
	}
	return body, []event{typed("response.completed", object{"response": object{"id": id, "usage": object{
		"input_tokens": InputTokens, "input_tokens_details": object{"cached_tokens": CachedTokens},
		"output_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens,
	}}})}
}
