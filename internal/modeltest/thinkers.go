package modeltest

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
)

// Paths below a server's URL, at which it speaks chat completions as a provider
// does that wants its model's thoughts back, and refuses a request without them.
const (
	Google     = "/google"
	OpenRouter = "/openrouter"
	DeepSeek   = "/deepseek" // and Kimi
)

const (
	thought   = "Let me think."
	signature = "c2lnbmVk"
)

// thinker is such a provider.
type thinker struct {
	chat
	// think turns a reply's plain deltas into the provider's.
	think func(m move, deltas []object) []object
	// check judges one of the model's earlier replies.
	check func(echo) error
}

// echo is a reply as the client sent it back.
type echo struct {
	Role      string
	Reasoning string   `json:"reasoning_content"`
	Details   []detail `json:"reasoning_details"`
	Calls     []struct {
		Extra struct {
			Google struct {
				Signature string `json:"thought_signature"`
			}
		} `json:"extra_content"`
	} `json:"tool_calls"`
}

type detail struct {
	Type      string `json:"type"`
	Format    string `json:"format"`
	Text      string `json:"text,omitempty"`
	Signature string `json:"signature,omitempty"`
	Data      string `json:"data,omitempty"`
}

var thinkers = map[string]thinker{
	Google: {
		// A call comes whole, without an index.
		think: func(m move, deltas []object) []object {
			if m.use == nil {
				return deltas
			}
			return []object{{"content": m.text, "tool_calls": []object{{
				"id": "call_" + m.id, "type": "function", "function": object{"name": m.use.Name, "arguments": string(m.use.Input)},
				"extra_content": object{"google": object{"thought_signature": signature}},
			}}}}
		},
		check: func(e echo) error {
			return refuseIf(len(e.Calls) > 0 && e.Calls[0].Extra.Google.Signature != signature, "Function call is missing a thought_signature in functionCall parts.")
		},
	},
	OpenRouter: {
		// A text comes in pieces, and its signature after them.
		think: func(_ move, deltas []object) []object {
			var first []object
			text := halves(thought)
			for _, d := range []detail{textDetail(text[0], ""), textDetail(text[1], ""), textDetail("", signature), encryptedDetail} {
				first = append(first, object{"reasoning_details": []detail{d}})
			}
			return append(first, deltas...)
		},
		check: func(e echo) error {
			return refuseIf(len(e.Calls) > 0 && !slices.Equal(e.Details, []detail{textDetail(thought, signature), encryptedDetail}), "Reasoning details must be preserved in each request.")
		},
	},
	DeepSeek: {
		// The model does not think before a shell command, and the field is wanted all the same.
		think: func(m move, deltas []object) []object {
			if m.use != nil && shellTools[m.use.Name] != "" {
				return append([]object{{"reasoning_content": ""}}, deltas...)
			}
			return append([]object{{"reasoning_content": thought}}, deltas...)
		},
		check: func(e echo) error {
			return refuseIf(e.Reasoning == "" || len(e.Calls) == 0 && e.Reasoning != thought, "The `reasoning_content` in the thinking mode must be passed back to the API.")
		},
	},
}

var encryptedDetail = detail{Type: "reasoning.encrypted", Format: "google-gemini-v1", Data: signature}

func textDetail(text, signature string) detail {
	return detail{Type: "reasoning.text", Format: "google-gemini-v1", Text: text, Signature: signature}
}

func refuseIf(wrong bool, message string) error {
	if wrong {
		return errors.New(message)
	}
	return nil
}

func (t thinker) parse(r *http.Request, req *Request) error {
	var body struct{ Messages []echo }
	if err := json.Unmarshal(req.Body, &body); err != nil {
		return err
	}
	for _, m := range body.Messages {
		if err := t.check(m); m.Role == "assistant" && err != nil {
			return err
		}
	}
	return t.chat.parse(r, req)
}

// stream ends even a tool use with "stop", as Gemini's models do.
func (t thinker) stream(m move) (body, closing []event) {
	return chatEvents(m, t.think(m, chatDeltas(m)), "stop")
}
