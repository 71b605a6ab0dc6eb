package claude

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"wf/agents"
	"wf/agents/internal/program"
)

// event holds the fields that wf reads, of all events.
type event struct {
	Type, Subtype string
	SessionID     string `json:"session_id"`
	Model         string

	// assistant and user
	Message message
	Parent  string `json:"parent_tool_use_id"` // set in a subagent

	// control_request
	RequestID string `json:"request_id"`
	Request   question

	// rate_limit_event, about a subscription
	Limit struct{ Status, RateLimitType string } `json:"rate_limit_info"`

	// system/api_retry
	Attempt     int
	Error       string // also on the assistant message that stands for a failed request
	ErrorStatus int    `json:"error_status"`

	// result
	Result     string
	Errors     []string
	IsError    bool            `json:"is_error"`
	APIStatus  int             `json:"api_error_status"`
	Structured json.RawMessage `json:"structured_output"`
	Cost       *float64        `json:"total_cost_usd"`
	ModelUsage map[string]struct {
		InputTokens, CacheReadInputTokens, CacheCreationInputTokens, OutputTokens int

		CostBasis string
	}
	Denials []struct {
		Tool  string          `json:"tool_name"`
		Input json.RawMessage `json:"tool_input"`
	} `json:"permission_denials"`
}

type message struct {
	ID      string
	Content []struct {
		Type, ID, Name string
		Input          json.RawMessage
		UseID          string `json:"tool_use_id"`
	}
	Usage struct {
		Input      int `json:"input_tokens"`
		CacheRead  int `json:"cache_read_input_tokens"`
		CacheWrite int `json:"cache_creation_input_tokens"`
		Output     int `json:"output_tokens"`
	}
}

// stream follows the events of one turn.
type stream struct {
	*program.Turn
	req     agents.Request
	replies io.WriteCloser // Claude Code's stdin; it exits when that ends

	lastMessage  string
	missedSchema bool
	fault        agents.Fault // as the last message named it
	spent        bool         // the subscription's limit is reached
}

// faults holds Claude Code's names for what suspends a run. Their wordings are many.
var faults = map[string]agents.Fault{
	"authentication_failed": agents.Auth, "oauth_org_not_allowed": agents.Auth, "account_on_hold": agents.Auth,
	"verification_required": agents.Auth, "cloud_credential_error": agents.Auth, "billing_error": agents.Quota,
}

func (s *stream) handle(e event) {
	switch {
	case e.Type == "system" && e.Subtype == "init":
		s.Session.ID, s.Model = e.SessionID, e.Model
	case e.Type == "system" && e.Subtype == "api_retry":
		s.retrying(e)
	case e.Type == "assistant", e.Type == "user":
		s.message(e)
	case e.Type == "rate_limit_event":
		s.spent = e.Limit.Status == "rejected" && e.Limit.RateLimitType != ""
	case e.Type == "control_request":
		s.reply(e)
	case e.Type == "result":
		s.result(e)
	}
}

// retrying cuts short the minutes that Claude Code spends on a refused key. It
// gets one retry, in which it may renew a token.
func (s *stream) retrying(e event) {
	f := agents.Classify(e.ErrorStatus, fmt.Sprintf("the provider refused the request: status %d, %s", e.ErrorStatus, e.Error))
	if e.Attempt > 1 && (f.Fault == agents.Auth || f.Fault == agents.Quota) {
		s.Stop(f)
	}
}

func (s *stream) message(e event) {
	if e.Type == "assistant" && e.Parent == "" {
		s.fault = faults[e.Error]
	}
	// Each block of a message is an event that repeats the message's usage.
	// The sum stands only if no result comes.
	if m, u := e.Message, e.Message.Usage; m.ID != "" && m.ID != s.lastMessage {
		s.lastMessage = m.ID
		s.Usage = s.Usage.Add(agents.Usage{InputTokens: u.Input + u.CacheRead + u.CacheWrite, OutputTokens: u.Output})
	}
	for _, block := range e.Message.Content {
		switch {
		case block.Type == "tool_use" && block.Name == "StructuredOutput" && e.Parent == "":
			s.Value = block.Input
		case block.Type == "tool_use":
			s.Begin(block.ID, block.Name, program.Detail(block.Input))
		case block.Type == "tool_result":
			s.End(block.UseID)
		}
	}
}

func (s *stream) reply(e event) {
	body := `"subtype":"error","error":"not supported"`
	if e.Request.Subtype == "can_use_tool" {
		body = `"subtype":"success","response":` + encode(decide(s.req, e.Request))
	}
	line := fmt.Sprintf(`{"type":"control_response","response":{"request_id":%s,%s}}`+"\n", encode(e.RequestID), body)
	_, _ = io.WriteString(s.replies, line) // fails only when the program is past caring
}

func (s *stream) result(e event) {
	s.Closed = true
	s.replies.Close()

	total := agents.Usage{CostUSD: e.Cost}
	for _, u := range e.ModelUsage {
		total.InputTokens += u.InputTokens + u.CacheReadInputTokens + u.CacheCreationInputTokens
		total.OutputTokens += u.OutputTokens
		if u.CostBasis == "unknown" {
			total.CostUSD = nil // Claude Code guessed
		}
	}
	s.SetTotal(total)
	for _, d := range e.Denials {
		s.Denied(program.NewActivity(d.Tool, program.Detail(d.Input)))
	}

	s.Unsay()
	switch {
	case e.Subtype == "error_max_structured_output_retries" && s.Value != nil:
		s.missedSchema = true
		s.Say(string(s.Value))
	case e.Subtype == "error_max_turns":
		s.Failure = program.OutOfTurns(s.req)
	case e.IsError: // also under the subtype "success"
		s.Failure = agents.Classify(e.APIStatus, cmp.Or(e.Result, strings.Join(e.Errors, "; "), e.Subtype))
		if s.spent && e.APIStatus == http.StatusTooManyRequests {
			s.fault = agents.Quota
		}
		s.Failure.Fault = cmp.Or(s.fault, s.Failure.Fault)
	default:
		s.Say(e.Result)
		if e.Structured != nil {
			s.Value = e.Structured
		}
	}
}
