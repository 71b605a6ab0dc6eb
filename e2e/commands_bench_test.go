package e2e

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"wf/internal/serve/door"
)

// BenchmarkCommands times each command and door in a small repository, in one
// with a long past, and in one with many files.
func BenchmarkCommands(b *testing.B) {
	small := func(b *testing.B) *project {
		p := newProject(b, b.TempDir(), plainBinDir)
		p.sh("cp -R $(go env GOROOT)/src/net/. .; chmod -R u+w .; git add -Af; git commit -qm source")
		return p
	}
	b.Run("small", func(b *testing.B) { timeCommands(b, small(b), 0, 10) })
	b.Run("1000-runs", func(b *testing.B) { timeCommands(b, small(b), 1000, 10, 500, 5000) })
	b.Run("150000-files", func(b *testing.B) { timeCommands(b, sourceTree(b, 10), 0, 10) })
}

// timeCommands stores so many runs of ten calls, makes runs of each size, and looks at the last.
func timeCommands(b *testing.B, p *project, stored int, sizes ...int) {
	save := func(calls int) {
		p.write(filepath.Join(p.home, ".config/wf/workflows/fan.js"), fanOut(calls, "sh(`mkdir -p out/${i % 70}; echo ${Math.random()} >out/${i % 70}/${i}`)"))
	}
	save(10)
	for range stored + 1 {
		p.wf("fan")
	}
	timed := func(name string, run func() *exec.Cmd) {
		b.Run(name, func(b *testing.B) {
			start := time.Now()
			cmd := run()
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(time.Since(start).Seconds()*1000, "ms")
			if cmd != nil {
				b.ReportMetric(float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024, "MB")
			}
		})
	}
	command := func(name string, stdin []byte, args ...string) {
		timed(name, func() *exec.Cmd {
			cmd := p.command(b.Context(), "wf", args...)
			cmd.Stdin = bytes.NewReader(stdin)
			if out, err := cmd.CombinedOutput(); err != nil {
				b.Errorf("wf %q: %v\n%s", args, err, out[max(0, len(out)-2000):])
			}
			return cmd
		})
	}
	for _, n := range sizes {
		save(n)
		for _, protocol := range []string{"mcp", "acp"} {
			client := p.connect(b.Context(), protocol)
			timed(fmt.Sprint(protocol, "-", n), func() *exec.Cmd { client.start("fan"); client.receive(); return nil })
			if client.hangUp(); len(p.wf("status").Files) != n {
				b.Errorf("the run through %s did not write %d files", protocol, n)
			}
		}
		command(fmt.Sprint("exec-", n), door.Marshal(door.ScriptArguments{Script: "await workflow('fan')"}), "exec")
		command(fmt.Sprint("run-", n), nil, "fan")
	}
	for _, args := range [][]string{
		{"list"}, {"validate"}, {"doctor"}, {"runs"}, {"runs", "--all"}, {"status"}, {"logs"}, {"resume"}, {"diff"}, {"review"}, {"report"},
		{"merge"}, {"undo"}, {"save", "last", "copy"}, {"new", "--template", "goal"}, {"init"}, {"clean", "--dry-run"},
	} {
		command(strings.Join(args, " "), nil, args...)
	}
}
