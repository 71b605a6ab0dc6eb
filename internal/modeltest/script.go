// Package modeltest stands in for a model provider in tests. One scripted
// server on loopback speaks Anthropic Messages, OpenAI chat and responses, and
// Gemini, so that a test says once what the model does and runs it on any
// agent program. It knows wire formats and the programs' settings, not wf.
package modeltest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/goccy/go-yaml"
)

// The usage that the server reports for each reply. The input includes the cached tokens.
const (
	InputTokens  = 100
	CachedTokens = 20
	OutputTokens = 10
)

// Request is what an agent sent, in no particular wire format.
type Request struct {
	Model   string
	System  string
	Prompt  string   // what the user has said so far, without the context that programs add
	Turn    int      // how many replies the conversation holds
	Tools   []string // the names on offer
	Results []string // what the tools have given back so far

	Header http.Header
	Body   []byte
}

// Reply is what the model does next. Say may go with a tool use.
type Reply struct {
	Say    string          `json:"say"`
	Run    string          `json:"run"`    // a command for the agent's shell tool
	Write  *File           `json:"write"`  // a file for its write tool, or else its shell
	Output json.RawMessage `json:"output"` // a structured answer
	Use    *ToolUse        `json:"use"`    // any tool, by the agent's name for it
	Input  int             `json:"input"`  // the input tokens that chat completions report, in place of InputTokens

	Status     int  `json:"status"`     // an HTTP error, with Say as its message
	RetryAfter int  `json:"retryAfter"` // in seconds; if 0, a header asks for a millisecond
	Quota      bool `json:"quota"`      // word the error as the provider words a spent quota

	Hang bool `json:"hang"` // never answer
	Cut  bool `json:"cut"`  // end the stream before its closing events
}

// File is a path, relative to the agent's folder, and its content.
type File struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

// ToolUse is a call of one of the agent's tools.
type ToolUse struct {
	Name  string          `json:"name"`
	Input json.RawMessage `json:"input"`
}

// Script plays the model. Requests may arrive concurrently.
type Script func(Request) Reply

// Rule scripts the conversations whose prompt contains Match.
type Rule struct {
	Match string `json:"match"`
	// Replies holds one reply for each turn. After the last, an answer or an
	// error repeats, and a tool use is followed by "done".
	Replies []Reply `json:"replies"`
}

// Rules plays the first rule that matches, and refuses a prompt that has none.
func Rules(rules ...Rule) Script {
	return func(req Request) Reply {
		for _, rule := range rules {
			if len(rule.Replies) == 0 || !strings.Contains(req.Prompt, rule.Match) {
				continue
			}
			reply := rule.Replies[min(req.Turn, len(rule.Replies)-1)]
			if req.Turn >= len(rule.Replies) && (reply.Run != "" || reply.Write != nil || reply.Use != nil) {
				return Reply{Say: "done"}
			}
			return reply
		}
		return Reply{Status: http.StatusBadRequest, Say: fmt.Sprintf("no rule matches the prompt %.200q", req.Prompt)}
	}
}

// Replies plays the same turns in every conversation.
func Replies(replies ...Reply) Script { return Rules(Rule{Replies: replies}) }

// Load reads a list of rules from a YAML or JSON file:
//
//	# The first rule that matches wins.
//	- match: Fix the bug
//	  replies:
//	    - write: {path: a.go, content: "package a\n"}
//	    - run: git commit -am fix
//	    - output: {fixed: true}
//	- replies: [{status: 429, retryAfter: 1}]
func Load(path string) (Script, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var rules []Rule
	if err := yaml.UnmarshalWithOptions(data, &rules, yaml.Strict(), yaml.UseJSONUnmarshaler()); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return Rules(rules...), nil
}
