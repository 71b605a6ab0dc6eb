package e2e

import (
	"bufio"
	"io"
	"strings"
	"testing"
)

func TestDoorsShowNoKeyInADiff(t *testing.T) {
	const key = "dummy-0123456789-0123456789"
	p := newProject(t, t.TempDir(), binDir)
	p.env = append(p.env, "OPENAI_API_KEY="+key)
	p.write(".workflows/leak.js", "await sh('echo key=$(cat $HOME/key) >settings')")
	p.sh("echo $OPENAI_API_KEY >$HOME/key; git add -A; git commit -qm start")

	acp := p.connect(t.Context(), "acp")
	var updates strings.Builder
	acp.out = bufio.NewReader(io.TeeReader(acp.out, &updates))
	acp.start("leak")
	acp.receive()
	acp.hangUp()

	mcp := p.connect(t.Context(), "mcp")
	mcp.request("tools/call", `{"name": "workflow_diff", "arguments": {"run": "last"}}`)
	patch := string(mcp.receive().Result)
	mcp.hangUp()

	for _, shown := range []string{updates.String(), patch} {
		if wantText(t, shown, "key=[redacted]"); strings.Contains(shown, key) {
			t.Errorf("the key is in %s", shown)
		}
	}
}
