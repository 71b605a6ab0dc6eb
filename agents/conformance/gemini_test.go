package conformance

import (
	"strings"
	"testing"

	"wf/agents"
	"wf/internal/modeltest"
	"wf/internal/modeltest/agenttest"
)

func TestGeminiStoppedInALoopHasNoAnswer(t *testing.T) {
	each(t, func(t *testing.T, tg target) {
		c := tg.call(t, func(modeltest.Request) reply { return reply{Say: "Let me try again.", Run: "true"} })
		_, err := c.answer(t.Context(), "")
		agenttest.Fails(t, err, agents.Terminal, "Loop detected")
	}, "gemini")
}

func TestGeminiTakesNoWordForAFile(t *testing.T) {
	each(t, func(t *testing.T, tg target) {
		c := tg.call(t, modeltest.Replies(reply{Say: "done"}))
		c.Write("src/OtherTest.java", "class OtherTest {}")
		c.Prompt = "Add @Test and mail ada@example.com"
		_, err := c.answer(t.Context(), "")
		agenttest.Must(t, err)
		if got := c.lastRequest().Prompt; !strings.Contains(strings.ReplaceAll(got, `\@`, "@"), c.Prompt) || strings.Contains(got, "OtherTest") {
			t.Errorf("the model was asked %q", got)
		}
	}, "gemini")
}
