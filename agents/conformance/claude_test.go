package conformance

import (
	"strings"
	"testing"

	"wf/agents"
	"wf/internal/modeltest"
	"wf/internal/modeltest/agenttest"
)

func TestClaudeDoesNotRetryARefusedKeyForMinutes(t *testing.T) {
	each(t, func(t *testing.T, tg target) {
		c := tg.call(t, modeltest.Replies(reply{Status: 401}))
		c.Env = agents.Without(c.Env, []string{"CLAUDE_CODE_MAX_RETRIES"})
		_, err := c.answer(t.Context(), "")
		agenttest.Fails(t, err, agents.Auth, "401")
		if n := len(c.server.Requests()); n > 3 {
			t.Errorf("%d requests", n)
		}
	}, "claude")
}

const mcpServer = `while read -r line; do
	id=$(echo "$line" | sed -n 's/.*"id":\([0-9][0-9]*\).*/\1/p')
	case $line in
	*'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"x","version":"1"}}' ;;
	*'"tools/list"'*) result='{"tools":[{"name":"ping","description":"Ping.","inputSchema":{"type":"object"}}]}' ;;
	*) result='{"content":[{"type":"text","text":"pong"}]}' ;;
	esac
	[ -z "$id" ] || echo "{\"jsonrpc\":\"2.0\",\"id\":$id,\"result\":$result}"
done`

func TestClaudeDoesRealWorkUnasked(t *testing.T) {
	each(t, func(t *testing.T, tg target) {
		c := tg.call(t, modeltest.Replies(
			reply{Use: &modeltest.ToolUse{Name: "mcp__local__ping", Input: []byte(`{}`)}},
			reply{Use: &modeltest.ToolUse{Name: "Skill", Input: []byte(`{"skill":"greet"}`)}},
			reply{Write: &modeltest.File{Path: ".claude/agents/new.md", Content: "new"}},
			reply{Run: "mkdir asked"},
			reply{Say: "done"},
		))
		c.Write("server.sh", mcpServer)
		c.Write(".mcp.json", `{"mcpServers":{"local":{"command":"sh","args":["server.sh"]}}}`)
		c.Write(".claude/skills/greet/SKILL.md", "---\nname: greet\ndescription: Greets.\n---\nGreet in Welsh.")
		c.Write(c.Home+"/.claude/settings.json", `{"permissions":{"ask":["Bash(mkdir:*)"]}}`)
		res, err := c.answer(t.Context(), "")
		agenttest.Must(t, err)

		req := c.lastRequest()
		if req.Results[0] != "pong" || !strings.Contains(string(req.Body), "Greet in Welsh") || c.Read(".claude/agents/new.md") != "new" {
			t.Errorf("the tools gave %q", req.Results)
		}
		if len(res.Denied) != 1 || res.Denied[0] != "Bash: mkdir asked" {
			t.Errorf("denied %q, want what the user's settings keep for a person", res.Denied)
		}
	}, "claude")
}

func TestClaudeTakesASchemaThatItsOwnCheckRefuses(t *testing.T) {
	each(t, func(t *testing.T, tg target) {
		c := tg.call(t, modeltest.Replies(reply{Output: []byte(`{"pair":[1]}`)}))
		res, err := c.answer(t.Context(), `{"type":"object","properties":{"pair":{"prefixItems":[{"type":"integer"}]}}}`)
		if err != nil || string(res.Value) != `{"pair":[1]}` {
			t.Errorf("got %s, %v", res.Value, err)
		}
	}, "claude")
}

func TestClaudeKeepsToANarrowedShell(t *testing.T) {
	each(t, func(t *testing.T, tg target) {
		c := tg.call(t, modeltest.Replies(reply{Run: "git init listed"}, reply{Run: "touch other"}))
		c.Tools = []string{"Bash(git init:*)"}
		res, err := c.answer(t.Context(), "")
		if err != nil || c.Sh("ls") != "listed" || len(res.Denied) != 1 {
			t.Errorf("got %+v, %v, and the worktree holds %q", res, err, c.Sh("ls"))
		}
	}, "claude")
}

func TestClaudeWaitsForASubagentButNotForAServer(t *testing.T) {
	each(t, func(t *testing.T, tg target) {
		c := tg.call(t, modeltest.Rules(
			modeltest.Rule{Match: "the task", Replies: []reply{
				{Run: "sleep 600 &"},
				{Use: &modeltest.ToolUse{Name: "Agent", Input: []byte(`{"description":"Help","prompt":"the errand","run_in_background":true}`)}},
				{Say: "final"},
			}},
			modeltest.Rule{Match: "the errand", Replies: []reply{
				{Write: &modeltest.File{Path: ".claude/agents/late.md", Content: "late"}},
			}},
		))
		res, err := c.answer(t.Context(), "")
		if err != nil || res.Text != "final" || c.Read(".claude/agents/late.md") != "late" {
			t.Errorf("got %+v, %v", res, err)
		}
		if strings.Contains(string(c.lastRequest().Body), `"run_in_background":{`) {
			t.Error("a tool offers to run in the background")
		}
	}, "claude")
}

func TestClaudeWithTheKeyOfADisabledOrganization(t *testing.T) {
	each(t, func(t *testing.T, tg target) {
		_, err := tg.call(t, modeltest.Replies(reply{Status: 400, Say: "This organization has been disabled."})).answer(t.Context(), "")
		agenttest.Fails(t, err, agents.Auth, "disabled")
	}, "claude", "api-anthropic")
}

// These need a subscription or a cloud account, so a fake prints them.
func TestClaudeNamesAFaultBesideItsWording(t *testing.T) {
	t.Parallel()
	const limit = `{"type":"rate_limit_event","rate_limit_info":{"rateLimitType":"five_hour","status":`
	for _, tc := range []struct {
		event, status, says string
		want                agents.Fault
	}{
		{`{"type":"assistant","error":"cloud_credential_error"}`, "null", "AWS credentials expired or invalid", agents.Auth},
		{`{"type":"assistant","error":"authentication_failed"}`, "null", "Login expired", agents.Auth},
		{`{"type":"assistant","error":"authentication_failed","parent_tool_use_id":"a"}`, "400", "Prompt is too long", agents.Terminal},
		{limit + `"rejected"}}`, "429", "Your usage allocation has been disabled by your admin", agents.Quota},
		{limit + `"allowed"}}`, "429", "Server is temporarily limiting requests (not your usage limit)", agents.Passing},
	} {
		_, err := runFake(t.Context(), t, agenttest.New(t), "claude",
			`echo '`+tc.event+`'; echo '{"type":"result","is_error":true,"api_error_status":`+tc.status+`,"result":"`+tc.says+`"}'`)
		agenttest.Fails(t, err, tc.want, tc.says)
	}
}
