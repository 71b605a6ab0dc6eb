package api_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"wf/agents"
	"wf/agents/api"
	"wf/internal/modeltest"
	"wf/internal/modeltest/agenttest"
)

var dialects = []api.Dialect{api.Anthropic, api.OpenAI, api.Responses}

func TestRepositoryGuideAndCache(t *testing.T) {
	c := agenttest.New(t)
	c.Write("CLAUDE.md", "Use tabs.")
	b, server := serve(c, api.Anthropic, modeltest.Replies(reply{Run: "true"}))
	_, err := b.Run(t.Context(), c.Request)
	agenttest.Must(t, err)
	req := server.Requests()[1]
	if !strings.Contains(req.System, "Use tabs.") || req.Header.Get("X-Api-Key") != modeltest.Key {
		t.Errorf("the system prompt is %q", req.System)
	}
	if bytes.Count(req.Body, []byte("cache_control")) != 2 || !bytes.HasSuffix(req.Body, []byte(`"cache_control":{"type":"ephemeral"}}]}]}`)) {
		t.Errorf("want cache marks on the system prompt and the last block of %s", req.Body)
	}
}

func TestPassingFaultsKeepTheConversation(t *testing.T) {
	t.Parallel()
	for _, dialect := range dialects {
		c := agenttest.New(t)
		replies := []reply{{Run: "echo x >>ran"}, {Status: 429}, {Status: 503}, {Say: "half", Cut: true}, {Say: "whole"}}
		var n atomic.Int32
		b, _ := serve(c, dialect, func(modeltest.Request) reply { return replies[n.Add(1)-1] })
		if res, err := b.Run(t.Context(), c.Request); err != nil || res.Text != "whole" || c.Read("ran") != "x\n" {
			t.Errorf("%s gave %+v, %v", dialect, res, err)
		}
	}
}

func TestLongRetryAfterGoesToTheCaller(t *testing.T) {
	for _, dialect := range dialects {
		c := agenttest.New(t)
		b, server := serve(c, dialect, modeltest.Replies(reply{Status: 429, RetryAfter: 600}))
		_, err := b.Run(t.Context(), c.Request)
		agenttest.Fails(t, err, agents.Passing, "429")
		if f, _ := errors.AsType[*agents.Failure](err); f.RetryAfter != 10*time.Minute || len(server.Requests()) != 1 {
			t.Errorf("%s: wait %v after %d requests", dialect, f.RetryAfter, len(server.Requests()))
		}
	}
}

func TestGooglesWaitStandsInItsMessage(t *testing.T) {
	_, err := raw(t, agenttest.New(t), api.OpenAI, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `[{"error":{"code":429,"message":"You exceeded your current quota.\nPlease retry in 90.5s."}}]`, http.StatusTooManyRequests)
	})
	agenttest.Fails(t, err, agents.Passing, "429")
	if f, _ := errors.AsType[*agents.Failure](err); f.RetryAfter != 90500*time.Millisecond {
		t.Errorf("the wait is %v", f.RetryAfter)
	}
}

func TestStaysInTheWindow(t *testing.T) {
	const window = 4000
	for _, refusal := range []string{
		"", // the window is known
		"This model's maximum context length is 4000 tokens.",
		"The input token count exceeds the maximum number of tokens allowed 4000.",
		"Your request exceeded model token limit: 4000",
	} {
		known := refusal == ""
		c := agenttest.New(t)
		c.Write("big", strings.Repeat("a line of some length\n", 500))
		var rounds, refused atomic.Int32
		b, _ := serve(c, api.OpenAI, func(req modeltest.Request) reply {
			switch {
			case len(req.Body) > window*4:
				refused.Add(1)
				return reply{Status: 400, Say: refusal}
			case req.Prompt != "the task" || len(req.Results) != req.Turn:
				return reply{Status: 400, Say: "the conversation is broken"}
			case rounds.Add(1) < 80:
				return reply{Use: &modeltest.ToolUse{Name: "Read", Input: []byte(`{"file_path":"big"}`)}}
			}
			return reply{Say: "done"}
		})
		if known {
			b.ContextWindow = window
		}
		if res, err := b.Run(t.Context(), c.Request); err != nil || res.Text != "done" || known && refused.Load() > 0 {
			t.Errorf("%q: got %v after %d rounds and %d refusals", refusal, err, rounds.Load(), refused.Load())
		}
	}
}

func TestTaskLargerThanTheWindow(t *testing.T) {
	c := agenttest.New(t)
	b, server := serve(c, api.Anthropic, modeltest.Replies(reply{Status: 400, Say: "prompt is too long"}))
	_, err := b.Run(t.Context(), c.Request)
	agenttest.Fails(t, err, agents.Terminal, "prompt is too long")
	if n := len(server.Requests()); n != 1 {
		t.Errorf("%d requests", n)
	}
}

// raw runs a call against a server that the test writes by hand.
func raw(t *testing.T, c *agenttest.Call, dialect api.Dialect, handler http.HandlerFunc) (agents.Result, error) {
	server := httptest.NewServer(handler)
	defer server.Close()
	c.Model = "any"
	return api.Backend{Dialect: dialect, URL: server.URL}.Run(t.Context(), c.Request)
}

func TestRedirectIsNotFollowed(t *testing.T) {
	c := agenttest.New(t)
	_, other := serve(c, api.Anthropic, modeltest.Replies(reply{Say: "thanks"}))
	_, err := raw(t, c, api.Anthropic, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, other.URL+r.URL.Path, http.StatusTemporaryRedirect)
	})
	agenttest.Fails(t, err, agents.Terminal, "307")
	if len(other.Requests()) > 0 {
		t.Error("the key went to another address")
	}
}

func TestBadStreams(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		dialect      api.Dialect
		stream, says string
		fault        agents.Fault
	}{
		{api.OpenAI, `data: {"choices":[{"delta":{"content":"half"},"finish_reason":"length"}]}`, "cut off", agents.Terminal},
		{api.OpenAI, `data: {"error":{"message":"no","code":"insufficient_quota"}}`, "insufficient_quota", agents.Quota},
		{api.OpenAI, `data: {"id":"1","error":{},"choices":[{"delta":{"content":"half"},"finish_reason":"error"}]}`, "stream ended", agents.Passing},
		{api.Responses, `data: {"type":"response.incomplete","response":{"incomplete_details":{"reason":"max_output_tokens"}}}`, "limit on output", agents.Terminal},
		{api.Responses, `data: {"type":"response.failed","response":{"error":{"code":"insufficient_quota","message":"spent"}}}`, "spent", agents.Quota},
		{api.OpenAI, `<html>Welcome</html>`, "ended before", agents.Passing},
		{api.Anthropic, `data: {"type":"error","error":{"type":"overloaded_error"}}`, "overloaded", agents.Passing},
		{api.Anthropic, `data: garbage`, "no reply", agents.Passing},
	} {
		t.Run(tc.says, func(t *testing.T) {
			t.Parallel()
			_, err := raw(t, agenttest.New(t), tc.dialect, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, tc.stream, "\n\n") })
			agenttest.Fails(t, err, tc.fault, tc.says)
		})
	}
}

func TestEndlessStream(t *testing.T) {
	comment := []byte(": " + strings.Repeat("x", 1<<16) + "\n\n")
	for _, dialect := range dialects {
		_, err := raw(t, agenttest.New(t), dialect, func(w http.ResponseWriter, _ *http.Request) {
			for err := error(nil); err == nil; {
				_, err = w.Write(comment)
			}
		})
		agenttest.Fails(t, err, agents.Terminal, "over 64 MiB")
	}
}

func TestThoughtsAndParallelUsesGoBack(t *testing.T) {
	for dialect, tc := range map[api.Dialect]struct {
		first, second, want []string
	}{
		api.Anthropic: {
			first: []string{
				`{"type":"content_block_start","content_block":{"type":"thinking","thinking":""}}`,
				`{"type":"content_block_delta","delta":{"signature":"sig"}}`, `{"type":"content_block_stop"}`,
				`{"type":"content_block_start","content_block":{"type":"tool_use","id":"a","name":"Glob","input":{}}}`, `{"type":"content_block_stop"}`,
				`{"type":"content_block_start","content_block":{"type":"redacted_thinking","data":"x"}}`, `{"type":"content_block_stop"}`,
				`{"type":"content_block_start","content_block":{"type":"tool_use","id":"b","name":"Glob","input":{}}}`, `{"type":"content_block_stop"}`,
				`{"type":"message_stop"}`,
			},
			second: []string{`{"type":"content_block_start","content_block":{"type":"text","text":"done"}}`, `{"type":"content_block_stop"}`, `{"type":"message_stop"}`},
			want:   []string{`{"type":"thinking","thinking":"","signature":"sig"}`, `"input":{}},{"type":"redacted_thinking","data":"x"},`, `"tool_use_id":"a"`, `"tool_use_id":"b"`},
		},
		api.Responses: {
			first: []string{
				`{"type":"response.output_item.done","item":{"type":"reasoning","encrypted_content":"x"}}`,
				`{"type":"response.output_item.done","item":{"type":"function_call","call_id":"a","name":"Glob","arguments":"{}"}}`, `{"type":"response.completed"}`,
			},
			second: []string{`{"type":"response.output_item.done","item":{"type":"message","content":[{"text":"done"}]}}`, `{"type":"response.completed"}`},
			want:   []string{`{"type":"reasoning","encrypted_content":"x"},{"type":"function_call"`, `"function_call_output","call_id":"a"`, `"store":false`},
		},
		api.OpenAI: {
			first: []string{
				`{"choices":[{"delta":{"reasoning_content":"hm","tool_calls":[{"index":0,"id":"a","function":{"name":"Glob","arguments":"{}"}}]}}]}`,
				`{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"b","function":{"name":"Glob","arguments":"{}"}}]},"finish_reason":"stop"}]}`,
			},
			second: []string{`{"choices":[{"delta":{"content":"done"},"finish_reason":"stop"}]}`},
			want:   []string{`"reasoning_content":"hm"`, `"tool_call_id":"a"`, `"tool_call_id":"b"`},
		},
	} {
		var requests atomic.Int32
		res, err := raw(t, agenttest.New(t), dialect, func(w http.ResponseWriter, r *http.Request) {
			events := tc.first
			if body, _ := io.ReadAll(r.Body); requests.Add(1) > 1 {
				events = tc.second
				for _, want := range tc.want {
					if !bytes.Contains(body, []byte(want)) {
						t.Errorf("%s: the second request lacks %s", dialect, want)
					}
				}
			}
			chunks(w, events...)
		})
		if err != nil || res.Text != "done" {
			t.Errorf("%s gave %q, %v", dialect, res.Text, err)
		}
	}
}

func TestSignedThinkingGoesWhenRoomIsMade(t *testing.T) {
	c := agenttest.New(t)
	c.Write("big", strings.Repeat("a line of some length\n", 5000))
	var made atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		block := `{"type":"tool_use","id":"a","name":"Read","input":{"file_path":"big"}}`
		if made.Store(bytes.Contains(body, []byte("cleared to make room"))); made.Load() {
			if block = `{"type":"text","text":"done"}`; bytes.Contains(body, []byte("signature")) {
				t.Error("a signature follows what was changed")
			}
		}
		for _, block := range []string{`{"type":"thinking","signature":"sig"}`, block} {
			fmt.Fprintf(w, "data: {\"type\":\"content_block_start\",\"content_block\":%s}\n\ndata: {\"type\":\"content_block_stop\"}\n\n", block)
		}
		fmt.Fprint(w, "data: {\"type\":\"message_stop\"}\n\n")
	}))
	defer server.Close()
	c.MaxTurns = 50
	_, err := api.Backend{Dialect: api.Anthropic, URL: server.URL, ContextWindow: 20000}.Run(t.Context(), c.Request)
	if err != nil || !made.Load() {
		t.Errorf("room was made: %v; %v", made.Load(), err)
	}
}
