package agents

import (
	"context"
	"errors"
	"strings"
	"testing"
)

// scripted gives its turns in order, repeats the last, and keeps the requests.
type scripted struct {
	turns    []Result
	err      error // beside the last turn
	requests []Request
}

func (s *scripted) Run(_ context.Context, req Request) (Result, error) {
	s.requests = append(s.requests, req)
	if n := len(s.requests); n < len(s.turns) {
		return s.turns[n-1], nil
	}
	return s.turns[len(s.turns)-1], s.err
}

func mustCompile(t *testing.T, source string) *Schema {
	t.Helper()
	schema, err := CompileSchema([]byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

const needsZ = `{"type":"object","required":["z"]}`

func TestAnswerReadsWrappedJSON(t *testing.T) {
	for _, tc := range []struct{ schema, text, want string }{
		{needsZ, ` {"z": 1, "a": 12345678901234567890} `, `{"z":1,"a":12345678901234567890}`},
		{needsZ, "```json\n{\"z\": 1}\n```", `{"z":1}`},
		{needsZ, "So:\r\n```\r\n{\"z\": \"```\"}\r\n```\r\nBye.", "{\"z\":\"```\"}"},
		{needsZ, `See [1] and {this}. It is {"z": "}"}, I think.`, `{"z":"}"}`},
		{needsZ, `For example {"z": 0}. Mine: {"z": 1}`, `{"z":1}`},
		{needsZ, "I ran:\n```json\n[1]\n```\nand got {\"z\": 1}", `{"z":1}`},
		{`{"type":"array"}`, "```json\n[\"a\"]\n```\nAs in [1].", `["a"]`},
		{`{"type":"integer"}`, "It is:\n```\n42\n```", `42`},
		{`{"enum":["yes","no"]}`, "yes", `"yes"`},
		{needsZ, `{"outer": {"z": 1}}`, ""},
		{needsZ, `{"outer": {"z": 1}, "cut`, ""},
		{needsZ, `{"broken": oops, "inner": {"z": 1}}`, ""},
		{`{"type":"array"}`, `{"a": 1,, "inner": [1]}`, ""},
		{needsZ, strings.Repeat("[{", 1<<19), ""},
	} {
		b := &scripted{turns: []Result{{Text: tc.text}}}
		res, err := Answer(t.Context(), b, Request{}, mustCompile(t, tc.schema))
		if string(res.Value) != tc.want || (err == nil) != (tc.want != "") || err == nil && len(b.requests) != 1 {
			t.Errorf("%.80q gave %s, %v in %d tries; want %s", tc.text, res.Value, err, len(b.requests), tc.want)
		}
	}
}

func TestAnswerRepairsWithoutASession(t *testing.T) {
	b := &scripted{turns: []Result{{Text: "first"}, {Text: `{"second":1}`}, {Text: `{"z":1}`}}}
	if _, err := Answer(t.Context(), b, Request{Prompt: "the task"}, mustCompile(t, needsZ)); err != nil {
		t.Fatal(err)
	}
	last := b.requests[2]
	for _, want := range []string{"the task", `{"second":1}`, "missing property 'z'"} {
		if strings.Count(last.Prompt, want) != 1 {
			t.Errorf("want %q once in %q", want, last.Prompt)
		}
	}
	if string(last.Schema) != needsZ || strings.Contains(last.Prompt, "first") {
		t.Errorf("the request was %+v", last)
	}
}

func TestAnswerKeepsUsageBesideAnError(t *testing.T) {
	spent := Usage{InputTokens: 5, OutputTokens: 1, CostUSD: new(0.25)}
	b := &scripted{turns: []Result{{Text: "{}", Usage: spent}, {Usage: spent}}, err: Failf(Quota, "spent")}
	res, err := Answer(t.Context(), b, Request{}, mustCompile(t, needsZ))
	if !errors.Is(err, b.err) || res.Text != "{}" || res.Usage.InputTokens != 10 || *res.Usage.CostUSD != 0.5 {
		t.Errorf("got %+v, %v", res, err)
	}
}

func TestUnknownCostStaysUnknown(t *testing.T) {
	priced, unpriced := Usage{OutputTokens: 1, CostUSD: new(2.0)}, Usage{OutputTokens: 1}
	if sum := (Usage{}).Add(priced).Add(Usage{}); sum.CostUSD == nil || *sum.CostUSD != 2 {
		t.Errorf("no usage changed the cost to %v", sum.CostUSD)
	}
	if sum := priced.Add(unpriced).Add(priced); sum.CostUSD != nil || sum.OutputTokens != 3 {
		t.Errorf("got %+v", sum)
	}
}

func TestClassify(t *testing.T) {
	for _, tc := range []struct {
		status  int
		message string
		want    Fault
	}{
		{429, "slow down", Passing},
		{529, "", Passing},
		{429, `{"error":{"code":"insufficient_quota"}}`, Quota},
		{400, "Your credit balance is too low", Quota},
		{0, "You've hit your limit · resets 3pm", Quota},
		{0, "You've hit your Opus limit", Quota},
		{429, "You have hit your rate limit", Passing},
		{429, "You exceeded your current quota. Quota exceeded for metric: tokens, limit: 1000000. Please retry in 33.8s.", Passing},
		{429, "You exceeded your current quota. Quota exceeded for metric: tokens, limit: 0, model: pro. Please retry in 17.3s.", Quota},
		{429, `You exceeded your current quota. Please retry in 20s. "quotaId": "GenerateRequestsPerDayPerProjectPerModel"`, Quota},
		{429, "Your project has exceeded its monthly spending cap.", Quota},
		{429, "Your prepayment credits are depleted.", Quota},
		{429, `{"error":{"type":"exceeded_current_quota_error"}}`, Quota},
		{429, `{"error":{"type":"FreeUsageLimitError","message":"Rate limit exceeded."}}`, Quota},
		{0, "Token refresh failed: 401", Auth},
		{0, "Your access token could not be refreshed.", Auth},
		{0, "Failed to authenticate: OAuth session expired", Auth},
		{400, "API key not valid. Please pass a valid API key.", Auth},
		{0, "unexpected status 401 Unauthorized", Auth},
		{0, `{"error":{"code":503}}`, Passing},
		{0, "stream disconnected before completion", Passing},
		{400, "the tool timed out", Terminal},
		{0, "panic at line 401 of 500", Terminal},
	} {
		if got := Classify(tc.status, tc.message).Fault; got != tc.want {
			t.Errorf("%d %q is %s, want %s", tc.status, tc.message, got, tc.want)
		}
	}
}
