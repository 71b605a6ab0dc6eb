package conformance

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"wf/agents"
	"wf/internal/modeltest"
	"wf/internal/modeltest/agenttest"
)

type reply = modeltest.Reply

// wantUsage checks that a result counts each of the server's replies once.
func wantUsage(t *testing.T, c *call, u agents.Usage) {
	t.Helper()
	replies := len(c.server.Requests())
	if u.InputTokens != replies*modeltest.InputTokens || u.OutputTokens != replies*modeltest.OutputTokens {
		t.Errorf("usage is %d in and %d out after %d replies", u.InputTokens, u.OutputTokens, replies)
	}
}

func TestEditCommitAndAnswer(t *testing.T) {
	each(t, func(t *testing.T, tg target) {
		const answer = "All done: “naïve” <b>\n\n- second line"
		c := tg.call(t, modeltest.Replies(
			reply{Say: "First the file.", Write: &modeltest.File{Path: "notes/a.txt", Content: "it's here\n"}},
			reply{Run: "git add -A && git commit -qm 'Add a note'"},
			reply{Say: answer},
		))
		var transcript bytes.Buffer
		c.Prompt, c.Instructions, c.Transcript = "--not-a-flag 'the task'", "Sign as Ada.", &transcript
		res, err := c.answer(t.Context(), "")
		agenttest.Must(t, err)

		if res.Text != answer || len(res.Denied) > 0 {
			t.Errorf("got %+v", res)
		}
		if got := c.Sh("git log -1 --format=%s; git show HEAD:notes/a.txt; git status --porcelain"); got != "Add a note\nit's here" {
			t.Errorf("the worktree holds %q", got)
		}
		if req := c.lastRequest(); !strings.Contains(req.Prompt, c.Prompt) || !strings.Contains(req.System+req.Prompt, c.Instructions) {
			t.Errorf("the model was asked %q", req.Prompt)
		}
		wantUsage(t, c, res.Usage)
		if priced := res.Usage.CostUSD != nil; priced != (tg.agent == "claude") || priced && *res.Usage.CostUSD <= 0 {
			t.Errorf("the cost is %v; only Claude Code knows a price here", res.Usage.CostUSD)
		}
		if !strings.Contains(transcript.String(), "second line") {
			t.Errorf("the transcript lacks the answer:\n%s", &transcript)
		}
		got := c.Activities()
		if tg.spec.Name != "command" && (len(got) != 4 || got[2].Done || !got[3].Done || !strings.Contains(got[2].Detail, "git add")) {
			t.Errorf("the activity was %+v", got)
		}
	})
}

const verdict = `{"type":"object","properties":{"ok":{"type":"boolean"},"zeal":{"type":"integer"},"at":{"type":"string","format":"date"}},"required":["ok","zeal"]}`

func TestSchemaIsRepairedInOneConversation(t *testing.T) {
	each(t, func(t *testing.T, tg target) {
		c := tg.call(t, func(req modeltest.Request) reply {
			if strings.Contains(req.Prompt, "missing property 'ok'") {
				return reply{Output: []byte(`{"zeal":3,"ok":true}`)}
			}
			return reply{Output: []byte(`{"zeal":3}`)}
		})
		res, err := c.answer(t.Context(), verdict)
		agenttest.Must(t, err)

		if string(res.Value) != `{"zeal":3,"ok":true}` {
			t.Errorf("the value is %s", res.Value)
		}
		requests := c.server.Requests()
		if len(requests) != 2 || !bytes.Contains(requests[0].Body, []byte("zeal")) {
			t.Fatalf("%d requests, or the first lacks the schema", len(requests))
		}
		if repair := requests[1]; !strings.Contains(repair.Prompt, "the task") || (repair.Turn == 0) != (tg.spec.Name == "command") {
			t.Errorf("the repair came in turn %d of %q", repair.Turn, repair.Prompt)
		}
		if tg.agent != "claude" { // it stops reading a reply once its own check has failed
			wantUsage(t, c, res.Usage)
		} else if res.Usage.InputTokens != 2*modeltest.InputTokens {
			t.Errorf("usage is %+v", res.Usage)
		}
	})
}

func TestSchemaOfAnArrayInAFence(t *testing.T) {
	each(t, func(t *testing.T, tg target) {
		c := tg.call(t, modeltest.Replies(reply{Say: "Here you are:\n```json\n[1, 2]\n```"}))
		res, err := c.answer(t.Context(), `{"type":"array","items":{"type":"integer"}}`)
		if err != nil || string(res.Value) != "[1,2]" || len(c.server.Requests()) != 1 {
			t.Errorf("got %s, %v after %d requests", res.Value, err, len(c.server.Requests()))
		}
	}, "claude", "codex", "api-openai")
}

func TestFiveMisses(t *testing.T) {
	each(t, func(t *testing.T, tg target) {
		c := tg.call(t, modeltest.Replies(reply{Output: []byte(`{}`)}))
		res, err := c.answer(t.Context(), verdict)
		agenttest.Fails(t, err, agents.OffSchema, "missing properties 'ok', 'zeal'")
		if res.Text != "{}" || len(c.server.Requests()) != 5 || res.Usage.InputTokens != 5*modeltest.InputTokens {
			t.Errorf("got %+v after %d requests", res, len(c.server.Requests()))
		}
	}, "claude", "codex", "api-anthropic", "command")
}

func TestModelAndEffort(t *testing.T) {
	each(t, func(t *testing.T, tg target) {
		c := tg.call(t, modeltest.Replies(reply{Say: "hello"}))
		c.Model, c.Effort = "claude-sonnet-5-6", "low"
		res, err := c.answer(t.Context(), "")
		agenttest.Must(t, err)
		req := c.lastRequest()
		if req.Model != c.Model || res.Model != c.Model {
			t.Errorf("asked %q and reported %q", req.Model, res.Model)
		}
		if tg.agent != "gemini" && !bytes.Contains(req.Body, []byte(`effort":"low"`)) {
			t.Error("the request lacks the effort")
		}
	}, "claude", "codex", "gemini", "acp-gemini", "api-anthropic", "api-openai")
}

func TestSecondACPAgent(t *testing.T) {
	each(t, func(t *testing.T, tg target) {
		c := tg.call(t, modeltest.Rules(
			modeltest.Rule{Match: "Generate a title", Replies: []reply{{Say: "A title"}}},
			modeltest.Rule{Replies: []reply{{Run: "echo made >made"}, {Say: "{}"}, {Say: `{"ok":true,"zeal":1}`}}},
		))
		c.Model = "scripted/" + modeltest.Model
		res, err := c.answer(t.Context(), verdict)
		if err != nil || string(res.Value) != `{"ok":true,"zeal":1}` || c.Read("made") != "made\n" {
			t.Errorf("got %+v, %v", res, err)
		}
		if !slices.ContainsFunc(c.Activities(), func(a agents.Activity) bool { return a.Done }) {
			t.Errorf("the activity was %+v", c.Activities())
		}
	}, "acp-opencode")
}

func TestPromptIsNoCommandOfTheProgram(t *testing.T) {
	each(t, func(t *testing.T, tg target) {
		c := tg.call(t, modeltest.Replies(reply{Say: "done"}))
		c.Instructions, c.Prompt = "", "/init answers 500"
		_, err := c.answer(t.Context(), "")
		agenttest.Must(t, err)
		if got := c.lastRequest().Prompt; !strings.Contains(got, c.Prompt) {
			t.Errorf("the model was asked %.300q", got)
		}
	})
}
