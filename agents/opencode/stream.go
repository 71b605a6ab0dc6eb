package opencode

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"
	"sync"

	"wf/agents"
	"wf/agents/internal/program"
)

// event holds the fields that wf reads, of all events.
type event struct {
	Type, SessionID string
	Part            part
	Error           struct {
		Name string
		Data struct {
			Message, ResponseBody string
			StatusCode            int
		}
	}
}

type part struct {
	Text, Tool, CallID, Reason string
	Synthetic                  bool // opencode wrote it, not the model
	State                      struct {
		Input json.RawMessage
		Error string
	}
	Cost   float64
	Tokens struct {
		Input, Output, Reasoning int
		Cache                    struct{ Read, Write int }
	}
}

// stream follows the steps of one turn. When the context is full, even after the
// answer, opencode has the model write a summary in a step like any other, and
// then asks it to go on.
type stream struct {
	*program.Turn
	usedTools bool   // in this step
	overflow  bool   // a request was too long, and its summary is not finished
	recovered bool   // from an overflow
	answer    string // if other steps came after it
}

func (s *stream) handle(e event) {
	s.Session.ID = cmp.Or(s.Session.ID, e.SessionID)
	switch p := e.Part; e.Type {
	case "step_start":
		s.startStep()
	case "text":
		if p.Synthetic {
			s.Closed = false // that was a summary
		} else {
			s.Say(p.Text)
		}
	case "tool_use": // comes only when the use is over
		s.usedTools = true
		s.Begin(p.CallID, p.Tool, program.Detail(p.State.Input))
		if p.Tool == "invalid" || strings.Contains(p.State.Error, "prevents you from using") || strings.Contains(p.State.Error, "rejected permission") {
			s.Deny(p.CallID)
		}
		s.End(p.CallID)
	case "step_finish":
		s.finishStep(p)
	case "error":
		d := e.Error.Data
		s.Failure = agents.Classify(d.StatusCode, agents.Paragraphs(cmp.Or(d.Message, e.Error.Name), d.ResponseBody))
		s.overflow = e.Error.Name == "ContextOverflowError"
		if e.Error.Name == "ProviderAuthError" {
			s.Failure.Fault = agents.Auth
		}
	}
}

func (s *stream) startStep() {
	if s.Closed {
		s.answer = cmp.Or(s.answer, s.Said())
	}
	s.Closed, s.usedTools = false, false
	s.Unsay()
}

func (s *stream) finishStep(p part) {
	t := p.Tokens
	step := agents.Usage{InputTokens: t.Input + t.Cache.Read + t.Cache.Write, OutputTokens: t.Output + t.Reasoning}
	if p.Cost > 0 { // it reports 0 for a model whose price it does not know
		step.CostUSD = &p.Cost
	}
	s.Usage = s.Usage.Add(step)
	switch {
	case s.usedTools, p.Reason == "tool-calls": // some providers give any reason after a tool use
		s.Round()
	case p.Reason == "stop" && s.overflow:
		s.Failure, s.overflow, s.recovered = nil, false, true
	case p.Reason == "stop":
		s.Closed = true
	case p.Reason == "length", p.Reason == "content-filter":
		s.Stop(agents.Failf(agents.Terminal, "the model's answer was cut off (%s)", p.Reason))
	default: // opencode would ask again, without end
		s.Stop(agents.Failf(agents.Passing, "the model's stream ended before its answer did"))
	}
}

var loggedError = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(` message=(?:"stream error"|failed) .*?\berror="((?:[^"\\]|\\.)*)"`)
})

// loggedFailure finds in a line of the log what no event tells: that opencode
// sleeps until a quota is renewed, which can be days, or has no key for the model.
func loggedFailure(line string) *agents.Failure {
	m := loggedError().FindStringSubmatch(line)
	if m == nil {
		return nil
	}
	if missing, ok := strings.CutPrefix(m[1], "ProviderModelNotFoundError: "); ok {
		return agents.Failf(agents.Auth, "opencode: %s It knows only the models of providers that it has a key for; see: opencode models", missing)
	}
	if f := agents.Classify(0, "opencode: "+m[1]); f.Fault == agents.Quota {
		return f
	}
	return nil
}
