// Package cli is wf's command line: a file for each command, which turns flags
// into a request, and one place that prints errors and picks the exit code.
package cli

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/urfave/cli/v2"

	"wf/agents"
	"wf/internal/ui"
	"wf/journal"
	"wf/runner"
)

// Process is all that a command gets from outside.
type Process struct {
	Args, Env      []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Builtin        fs.FS
}

// app is one invocation.
type app struct {
	Process
	out, err *ui.Stream
	ws       *runner.Workspace // opened on first use
	// completed is the killed merge or undo that opening it has completed.
	completed *journal.Landing
	// observe is nil unless the environment asks for traces.
	observe journal.Observer
}

// The exit codes.
const (
	exitFailed    = 1
	exitUsage     = 2 // nothing ran
	exitPartial   = 3
	exitSuspended = 4
	exitCancelled = 130
)

// exitError carries an exit code other than exitUsage. With no cause, all has been said.
type exitError struct {
	code  int
	cause error
}

func (e exitError) Error() string {
	if e.cause == nil {
		return ""
	}
	return e.cause.Error()
}

// Main runs one command and gives its exit code.
func Main(p Process) int {
	a := &app{Process: p}
	a.out, a.err = ui.NewStream(p.Stdout, a.getenv), ui.NewStream(p.Stderr, a.getenv)
	defer a.startTracing()()
	err := a.run()
	if a.ws != nil {
		a.ws.Close()
	}
	if err == nil {
		return 0
	}
	if message := err.Error(); message != "" {
		a.err.Say(ui.Red, "wf: %s", message)
	}
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.code
	}
	return exitUsage
}

func (a *app) run() error {
	commands := a.commands()
	for _, command := range commands {
		command.HideHelpCommand = true // or a positional named help or h would be swallowed
		command.OnUsageError = func(_ *cli.Context, err error, _ bool) error { return err }
	}
	args, err := arrange(a.Args, commands)
	if err != nil {
		return err
	}
	return (&cli.App{
		Name: "wf", Usage: "run workflows of coding agents, each call in its own git worktree", Version: runner.Version,
		UsageText: "wf COMMAND [flags] [arguments]\nwf WORKFLOW [flags] [text…]",
		Commands:  commands, Writer: a.Stdout, ErrWriter: a.Stderr,
		DisableSliceFlagSeparator: true,
		ExitErrHandler:            func(*cli.Context, error) {},
	}).Run(append([]string{"wf"}, args...))
}

// commands come in groups, which the help sorts by their titles.
func (a *app) commands() []*cli.Command {
	group := func(title string, commands ...*cli.Command) []*cli.Command {
		for _, command := range commands {
			command.Category = title
		}
		return commands
	}
	return slices.Concat(
		group("Running", a.runCommand(), a.resumeCommand(), a.stopCommand(), a.answerCommand("approve"), a.answerCommand("reject"),
			a.watchCommand(), a.scheduleCommand()),
		group("Seeing runs", a.runsCommand(), a.statusCommand(), a.logsCommand(), a.uiCommand(), a.reportCommand()),
		group("Taking their work", a.reviewCommand(), a.diffCommand(), a.mergeCommand(), a.undoCommand(), a.cleanCommand()),
		group("With other programs", append(a.doorCommands(), a.workerCommand())...),
		group("Workflows and setup", a.listCommand(), a.validateCommand(), a.newCommand(), a.saveCommand(), a.initCommand(),
			a.doctorCommand(), a.completionCommand(), a.completeCommand()),
	)
}

func (a *app) getenv(name string) string { return agents.Getenv(a.Env, name) }

func (a *app) options() (runner.Options, error) {
	dir, err := os.Getwd()
	return runner.Options{Dir: dir, Env: a.Env, Builtin: a.Builtin, Observe: a.observe}, err
}

// workspace opens the repository, and first winds up any run that has died in it.
func (a *app) workspace() (*runner.Workspace, error) {
	if a.ws != nil {
		return a.ws, nil
	}
	opts, err := a.options()
	if err != nil {
		return nil, err
	}
	if a.ws, err = runner.Open(opts); err != nil {
		return nil, err
	}
	recovered, err := a.ws.Recover()
	for _, dir := range recovered {
		a.err.Say(ui.Yellow, "Run %s was interrupted. What its calls wrote is on their branches, and wf status %[1]s says how to go on.", dir.ID())
	}
	if err != nil {
		a.err.Say(ui.Yellow, "wf: %v", err)
	}
	a.completed = a.completeLanding(a.ws)
	return a.ws, nil
}

// findRun reads "[RUN] [more…]". With more allowed, a first argument that names
// no run is taken as the first of those, for the last run.
func (a *app) findRun(c *cli.Context, more int) (journal.Dir, []string, error) {
	ws, err := a.workspace()
	if err != nil {
		return "", nil, err
	}
	args := c.Args().Slice()
	dir, err := ws.Runs.Find(c.Args().First())
	if last, lastErr := ws.Runs.Find("last"); err != nil && more != 0 && lastErr == nil && namesPartOf(last, args[0]) {
		dir, err = last, nil
	} else if len(args) > 0 {
		args = args[1:]
	}
	if err == nil && more >= 0 && len(args) > more {
		err = unexpected(c, args[more])
	}
	return dir, args, err
}

// anyNumber is for findRun.
const anyNumber = -1

func namesPartOf(dir journal.Dir, name string) bool {
	state, err := journal.Load(dir)
	return err == nil && state.Names(name)
}

// interruptible gives a context that the first Ctrl-C, SIGTERM or closed terminal
// ends. The second signal exits at once: the supervisors then end the calls, and
// the next command saves their work.
func interruptible(parent context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(parent)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	// A reader that goes away must not end a run.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		for received := range signals {
			if ctx.Err() != nil && received != syscall.SIGHUP {
				os.Exit(exitCancelled)
			}
			cancel()
		}
	}()
	return ctx, func() {
		signal.Stop(signals)
		close(signals)
		cancel()
	}
}

func jsonFlag() cli.Flag { return &cli.BoolFlag{Name: "json", Usage: "print JSON"} }
