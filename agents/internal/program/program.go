// Package program holds what the back ends that run another program share:
// starting it, reading its output in bounded memory, and judging how it ended.
// It knows no program's flags or events.
package program

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"wf/agents"
	"wf/internal/proc"
)

// Invocation is one start of an agent program.
type Invocation struct {
	Args  []string
	Env   []string // added to the call's environment
	Stdin io.Reader
	// Log, if set, gets each line of stderr, on a goroutine of its own.
	Log func(line string)
}

// Exit is how a program ended.
type Exit struct {
	Program string
	Code    int
	Stderr  string // its last lines
}

func (e Exit) String() string {
	text := fmt.Sprintf("%s exited with status %d", e.Program, e.Code)
	if e.Stderr == "" {
		return text
	}
	last := Tail{Size: 1500}
	_, _ = last.Write([]byte(e.Stderr))
	return text + ": " + last.String()
}

// Run runs the program in the call's worktree and copies both of its streams
// to the transcript. A program that prints over limit bytes on stdout is ended.
func (in Invocation) Run(ctx context.Context, req agents.Request, stdout io.Writer, limit int) (Exit, error) {
	name := filepath.Base(in.Args[0])
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	transcript, stderr := &log{to: req.Transcript}, &Tail{Size: 8 << 10}
	out := &limited{to: io.MultiWriter(transcript, stdout), left: limit, over: func() {
		cancel(agents.Failf(agents.Terminal, "%s printed over %d MiB, and was ended", name, limit>>20))
	}}
	logs := io.MultiWriter(transcript, stderr)
	if in.Log != nil {
		logs = io.MultiWriter(logs, &lines{limit: 64 << 10, handle: func(line []byte) { in.Log(string(line)) }})
	}
	code, err := req.Exec(ctx, agents.Command{
		Args: in.Args, Dir: req.Dir, Env: append(slices.Clip(req.Env), in.Env...),
		Stdin: in.Stdin, Stdout: out, Stderr: logs,
	})
	switch {
	case errors.Is(err, proc.ErrNotFound):
		err = agents.Failf(agents.Missing, "the agent program %s is not installed, or not in PATH", in.Args[0])
	case out.left < 0:
		err = context.Cause(ctx)
	}
	return Exit{Program: name, Code: code, Stderr: plain(stderr.String())}, err
}

var colors = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("\x1b\\[[0-9;]*m") })

// plain drops the colors that some programs print even into a pipe.
func plain(text string) string {
	if !strings.Contains(text, "\x1b") {
		return text
	}
	return colors().ReplaceAllString(text, "")
}

// TempFile writes data to a new file in the call's temporary folder. The name
// is fresh, so that a link left by an earlier turn cannot steer the write.
func TempFile(req agents.Request, pattern string, data []byte) (string, error) {
	f, err := os.CreateTemp(req.TempDir, "wf-"+pattern)
	if err != nil {
		return "", err
	}
	_, err = f.Write(data)
	return f.Name(), errors.Join(err, f.Close())
}
