package conformance

import (
	"testing"

	"wf/agents"
	"wf/internal/modeltest"
	"wf/internal/modeltest/agenttest"
)

func TestCodexCountsRoundsWhileAServerRuns(t *testing.T) {
	each(t, func(t *testing.T, tg target) {
		server := reply{Use: &modeltest.ToolUse{Name: "exec_command", Input: []byte(`{"cmd":"sleep 600","yield_time_ms":250}`)}}
		work := reply{Run: "true"}
		c := tg.call(t, modeltest.Replies(server, work, work, work, work, reply{Say: "done"}))
		c.MaxTurns = 2
		_, err := c.answer(t.Context(), "")
		agenttest.Fails(t, err, agents.Terminal, "maxTurns (2)")
	}, "codex")
}

func TestCodexKeepsItsAnswerWhenACommandEndsLate(t *testing.T) {
	t.Parallel()
	const item = `"item":{"id":"1","type":"command_execution","command":"make serve"}}'; `
	res, err := runFake(t.Context(), t, agenttest.New(t), "codex", `echo '{"type":"item.started",`+item+`BEGIN; echo '{"type":"item.completed",`+item+`END`)
	if err != nil || res.Text != "hello" {
		t.Errorf("got %q, %v", res.Text, err)
	}
}
