// Package proc starts, confines and ends processes. No other package does.
// It knows nothing of git, agents or runs.
package proc

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// Command describes one process.
type Command struct {
	Args []string // Args[0] is looked up in wf's own PATH
	Dir  string
	Env  []string // the whole environment; nil inherits wf's

	// A nil stream is the null device.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// ErrNotFound reports that the program of a command does not exist.
var ErrNotFound = exec.ErrNotFound

// LookPath finds a program in PATH.
func LookPath(name string) (string, error) { return exec.LookPath(name) }

// Alive tells whether there is a process with this ID.
func Alive(pid int) bool { return !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) }

// grace is how long a process has between SIGTERM and SIGKILL.
const grace = 2 * time.Second

// Run runs a trusted helper program, such as git, and gives its exit code.
// The error is nil whenever the program ran to its own end.
func Run(ctx context.Context, c Command) (int, error) {
	cmd := c.build(ctx)
	err := cmd.Run()
	if ctx.Err() != nil && err != nil {
		return -1, context.Cause(ctx)
	}
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited && !errors.Is(err, exec.ErrWaitDelay) {
		return -1, err
	}
	return exitCode(cmd.ProcessState.Sys().(syscall.WaitStatus)), nil
}

// build gives the command a session of its own, so that Ctrl-C reaches wf
// alone and nothing can prompt on the terminal.
func (c Command) build(ctx context.Context) *exec.Cmd {
	cmd := exec.CommandContext(ctx, c.Args[0], c.Args[1:]...)
	cmd.Dir, cmd.Env = c.Dir, c.Env
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Stdin, c.Stdout, c.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = grace
	return cmd
}

// exitCode follows the shell: death by a signal is 128 plus its number.
func exitCode(s syscall.WaitStatus) int {
	if s.Signaled() {
		return 128 + int(s.Signal())
	}
	return s.ExitStatus()
}

// Server is a long-lived helper that answers on stdout what it reads on stdin.
// It ends when its stdin closes, so it does not outlive wf.
type Server struct {
	In  io.WriteCloser
	Out io.ReadCloser
	cmd *exec.Cmd
}

// Start starts a Server. The command's Stdin and Stdout must be nil.
func Start(c Command) (*Server, error) {
	cmd := c.build(context.Background())
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return &Server{In: in, Out: out, cmd: cmd}, nil
}

// Close ends the server's input, and any answer that it is giving, and waits for it to exit.
func (s *Server) Close() error {
	_ = s.In.Close()
	_ = s.Out.Close()
	return s.cmd.Wait()
}

// Detach starts wf itself in the background with args, to outlive this
// process. The files become its descriptors 3 and up.
func Detach(args []string, files ...*os.File) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := Command{Args: append([]string{self}, args...)}.build(context.Background())
	cmd.ExtraFiles = files
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }() // or a server would collect zombies
	return nil
}
