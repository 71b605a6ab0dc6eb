package conformance

import (
	"strings"
	"sync/atomic"
	"testing"

	"wf/agents"
	"wf/internal/modeltest"
	"wf/internal/modeltest/agenttest"
)

func TestOpencodeDoesNotSleepThroughASpentQuota(t *testing.T) {
	each(t, func(t *testing.T, tg target) {
		_, err := tg.call(t, modeltest.Replies(reply{Status: 429, Quota: true, RetryAfter: 70000})).answer(t.Context(), "")
		agenttest.Fails(t, err, agents.Quota, "exceeded your current quota")
	}, "opencode")
}

func TestOpencodeWithoutTheProvidersKey(t *testing.T) {
	each(t, func(t *testing.T, tg target) {
		c := tg.call(t, modeltest.Replies(reply{Say: "hello"}))
		c.Model = "anthropic/claude-sonnet-5-6"
		_, err := c.answer(t.Context(), "")
		agenttest.Fails(t, err, agents.Auth, c.Model)
	}, "opencode")
}

func TestOpencodeAnswersAcrossACompaction(t *testing.T) {
	t.Parallel()
	const full = 99_000
	overflow, summary, answer := reply{Status: 400, Say: "prompt is too long"}, reply{Say: "a summary"}, reply{Say: "[1]"}
	for name, replies := range map[string][]reply{
		"midway":           {{Run: "true", Input: full}, summary, answer},
		"after a refusal":  {{Run: "true"}, overflow, summary, answer},
		"in a repair":      {{Say: "no array"}, overflow, summary, answer},
		"after the answer": {{Say: answer.Say, Input: full}, summary, {Say: "Nothing is left to do."}},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, func(t *testing.T, tg target) {
				var n atomic.Int32
				c := tg.call(t, func(modeltest.Request) reply { return replies[min(int(n.Add(1)), len(replies))-1] })
				config := c.Home + "/.config/opencode/opencode.json"
				c.Write(config, strings.Replace(c.Read(config), "{}", `{"limit": {"context": 100000, "output": 8000}}`, 1))
				res, err := c.answer(t.Context(), `{"type":"array"}`)
				if err != nil || res.Text != answer.Say || int(n.Load()) != len(replies) {
					t.Errorf("got %q, %v after %d requests", res.Text, err, n.Load())
				}
			}, "opencode")
		})
	}
}

func TestOpencodeGoesOnAfterAnyStepWithTools(t *testing.T) {
	t.Parallel()
	for _, reason := range []string{"stop", "length", "unknown"} {
		step := `echo '{"type":"tool_use","part":{"tool":"bash"}}'; echo '{"type":"step_finish","part":{"reason":"` + reason + `"}}'; echo '{"type":"step_start"}'; `
		c := agenttest.New(t)
		c.MaxTurns = 1
		if res, err := runFake(t.Context(), t, c, "opencode", step+"BEGIN; END"); err != nil || res.Text != "hello" {
			t.Errorf("after %s: got %q, %v", reason, res.Text, err)
		}
		_, err := runFake(t.Context(), t, c, "opencode", step+step+"BEGIN; END")
		agenttest.Fails(t, err, agents.Terminal, "maxTurns (1)")
	}
}
