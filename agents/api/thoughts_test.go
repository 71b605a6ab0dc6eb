package api_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"wf/agents"
	"wf/agents/api"
	"wf/internal/modeltest"
	"wf/internal/modeltest/agenttest"
)

// The call outgrows its window and has an answer repaired, so what the provider
// wants back must outlast both.
func TestProvidersGetTheirThoughtsBack(t *testing.T) {
	schema, err := agents.CompileSchema([]byte(`{"type":"array"}`))
	agenttest.Must(t, err)
	for _, provider := range []string{modeltest.Google, modeltest.OpenRouter, modeltest.DeepSeek} {
		t.Run(provider, func(t *testing.T) {
			c := agenttest.New(t)
			c.Write("big", strings.Repeat("a line of some length\n", 5000))
			b, server := serve(c, api.OpenAI, func(req modeltest.Request) reply {
				switch {
				case req.Turn == 0:
					return reply{Run: "echo x >>ran"}
				case strings.Contains(req.Prompt, "does not fit"):
					return reply{Say: "[1]"}
				case bytes.Contains(req.Body, []byte("cleared to make room")):
					return reply{Say: "no array"}
				}
				return reply{Use: &modeltest.ToolUse{Name: "Read", Input: []byte(`{"file_path":"big"}`)}}
			})
			b.URL, b.ContextWindow, c.Model, c.MaxTurns = server.URL+provider, 20000, "any", 50
			res, err := agents.Answer(t.Context(), b, c.Request, schema)
			if err != nil || string(res.Value) != "[1]" || c.Read("ran") != "x\n" {
				t.Errorf("got %s, %v", res.Value, err)
			}
		})
	}
}

// chunks answers with a stream of events.
func chunks(w io.Writer, events ...string) {
	fmt.Fprint(w, "data: ", strings.Join(events, "\n\ndata: "), "\n\n")
}

const chatDone = `{"choices":[{"delta":{"content":"done"},"finish_reason":"stop"}]}`

func TestGeminisParallelCallsAndUsage(t *testing.T) {
	const signed = `"extra_content":{"google":{"thought_signature":"sig"}}`
	var requests atomic.Int32
	res, err := raw(t, agenttest.New(t), api.OpenAI, func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); requests.Add(1) > 1 {
			want := `"name":"Glob","arguments":"{\"pattern\":\"a\"}"},` + signed + `},{"id":"call_1","type":"function","function":{"name":"Glob","arguments":"{\"pattern\":\"b\"}"}}]`
			if !bytes.Contains(body, []byte(want)) {
				t.Errorf("the second request is %s", body)
			}
			chunks(w, chatDone)
			return
		}
		chunks(w,
			`{"choices":[{"delta":{"tool_calls":[{"id":"","function":{"name":"Glob","arguments":"{\"pattern\":"}}]}}]}`,
			`{"choices":[{"delta":{"tool_calls":[{"function":{"arguments":"\"a\"}"}}]}}]}`,
			`{"choices":[{"delta":{"tool_calls":[{`+signed+`}]}}]}`,
			`{"choices":[{"delta":{"tool_calls":[{"id":"","function":{"name":"Glob","arguments":"{\"pattern\":\"b\"}"}}]}}]}`,
			`{"choices":[{"delta":{},"finish_reason":"stop"}],"usage":{"prompt_tokens":20,"completion_tokens":5,"total_tokens":125}}`)
	})
	if err != nil || res.Text != "done" || res.Usage.OutputTokens != 105 {
		t.Errorf("got %+v, %v", res, err)
	}
}

func TestClaudesThinkingThroughOpenRouterGoesWhenRoomIsMade(t *testing.T) {
	var requests atomic.Int32
	c := agenttest.New(t)
	c.Write("big", strings.Repeat("a line of some length\n", 5000))
	c.MaxTurns = 50
	_, err := raw(t, c, api.OpenAI, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		made, first := bytes.Contains(body, []byte("cleared to make room")), requests.Add(1) == 1
		if signed := bytes.Contains(body, []byte(`"signature":"sig"`)); !first && signed == made {
			t.Errorf("room was made: %v; the thinking came back: %v", made, signed)
		}
		if made {
			chunks(w, chatDone)
			return
		}
		chunks(w, `{"choices":[{"delta":{"reasoning_details":[{"type":"reasoning.text","format":"anthropic-claude-v1","signature":"sig"}],`+
			`"tool_calls":[{"index":0,"id":"a","function":{"name":"Read","arguments":"{\"file_path\":\"big\"}"}}]},"finish_reason":"tool_calls"}]}`)
	})
	agenttest.Must(t, err)
}
