package e2e

import (
	"bytes"
	"debug/buildinfo"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// BenchmarkList sets wf list beside that of a wf without MCP, ACP, wf exec, wf serve
// and traces, and beside the start of node. The same program twice shows the noise.
func BenchmarkList(b *testing.B) {
	p := newProject(b, b.TempDir(), plainBinDir)
	buildWithoutDoors(b, p, "wf-without-doors")
	// How a binary lies in the page cache changes its start by up to a tenth, so fresh copies take turns.
	const copies = 8
	list := func(name, program string) way {
		p.sh(fmt.Sprintf("cd %s; for i in $(seq %d); do cp %s %s$i; done; command -p sync", p.bin, copies, program, name))
		turn := 0
		return way{name, func() { turn++; p.run([]int{0}, fmt.Sprint(name, turn%copies+1), "list") }}
	}
	without, again, with := list("without", "wf-without-doors"), list("again", "wf-without-doors"), list("with", "wf")
	b.Run("doors", func(b *testing.B) { compareWays(b, 801, func(way) {}, without, again, with) })
	b.Run("node", func(b *testing.B) {
		if _, err := exec.LookPath(filepath.Join(p.bin, "node")); err != nil {
			b.Skip(err)
		}
		compareWays(b, 301, func(way) {}, way{"node", func() { p.run([]int{0}, "node", "-e", "0") }}, with)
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
