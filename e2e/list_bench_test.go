package e2e

import (
	"bytes"
	"debug/buildinfo"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// BenchmarkList sets wf list beside that of a wf without MCP, ACP, wf exec, wf serve
// and traces, and beside the start of node. The same command twice shows the noise.
func BenchmarkList(b *testing.B) {
	p := newProject(b, b.TempDir(), plainBinDir)
	// Both are built now: a binary that has been read back from disk starts a tenth slower than one just written.
	buildWithoutDoors(b, p, "wf-without-doors")
	if err := compileWF(filepath.Join(p.bin, "wf-with-doors"), false); err != nil {
		b.Fatal(err)
	}
	list := func(name, program string) way { return way{name, func() { p.run([]int{0}, program, "list") }} }
	b.Run("doors", func(b *testing.B) {
		compareWays(b, 501, func(way) {}, list("without", "wf-without-doors"), list("again", "wf-without-doors"), list("with", "wf-with-doors"))
	})
	b.Run("node", func(b *testing.B) {
		if _, err := exec.LookPath(filepath.Join(p.bin, "node")); err != nil {
			b.Skip(err)
		}
		compareWays(b, 301, func(way) {}, way{"node", func() { p.run([]int{0}, "node", "-e", "0") }}, list("list", "wf-with-doors"))
	})
}

// noDoors stands in for the files of the command line that import internal/serve.
const noDoors = `package cli

import "github.com/urfave/cli/v2"

func (*app) doorCommands() []*cli.Command { return nil }
func (*app) startTracing() func()         { return func() {} }
`

func buildWithoutDoors(b *testing.B, p *project, name string) {
	stub, overlay, program := filepath.Join(p.home, "stub.go"), filepath.Join(p.home, "overlay.json"), filepath.Join(p.bin, name)
	replace := map[string]string{"internal/cli/stub.go": stub}
	files, _ := filepath.Glob("internal/cli/*.go")
	for _, file := range files {
		if source, _ := os.ReadFile(file); bytes.Contains(source, []byte(`"wf/internal/serve/`)) {
			replace[file] = ""
		}
	}
	listing, _ := json.Marshal(struct{ Replace map[string]string }{replace})
	p.write(stub, noDoors)
	p.write(overlay, string(listing))
	if err := compileWF(program, false, "-overlay", overlay); err != nil {
		b.Fatal(err)
	}
	built, err := buildinfo.ReadFile(program)
	if err != nil {
		b.Fatal(err)
	}
	for _, library := range []string{"modelcontextprotocol", "opentelemetry.io/otel/sdk"} {
		if strings.Contains(built.String(), library) {
			b.Fatalf("the build without doors links %s", library)
		}
	}
}
