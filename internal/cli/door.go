package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"wf/internal/serve/door"
	"wf/runner"
)

// doorCommands let other programs run and see workflows.
func (a *app) doorCommands() []*cli.Command {
	return []*cli.Command{a.mcpCommand(), a.acpCommand(), a.execCommand(), a.serveCommand(), a.childCommand()}
}

// doorFlags set the policy. Those that wf run has too apply to every run of the door.
func doorFlags(own ...cli.Flag) []cli.Flag {
	own = append(own, &cli.StringSliceFlag{Name: "workflows", Usage: "offer only the saved workflows with these `NAMES`, also to workflow(); '' is none"})
	return append(own, runFlagsWithout("input", "args", "background", "dry-run", "json", "events", "merge", detachedFlag)...)
}

func dirFlag() cli.Flag {
	return &cli.StringFlag{Name: "dir", Usage: "serve the repository at `PATH`", DefaultText: "the current folder"}
}

func allowMergeFlag() cli.Flag {
	return &cli.BoolFlag{Name: "allow-merge", Usage: "let the client land completed runs"}
}

func (a *app) host(c *cli.Context) (door.Host, error) {
	if c.Args().Present() {
		return door.Host{}, unexpected(c, c.Args().First())
	}
	if c.IsSet("dir") {
		if err := enter(c.String("dir")); err != nil {
			return door.Host{}, fmt.Errorf("--dir: %w", err)
		}
	}
	settings, err := readSettings(c)
	opts, optsErr := a.options()
	policy := door.Policy{Settings: settings, Workflows: allowList(c, "workflows"), Scripts: true, Merge: c.Bool("allow-merge")}
	return door.Host{Policy: policy, Options: opts, Version: runner.Version}, errors.Join(err, optsErr)
}

// enter changes folder as a shell does, so that a path through a symbolic link stays as it was named.
func enter(dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	return errors.Join(os.Chdir(dir), os.Setenv("PWD", dir))
}

// allowList reads names with commas between them. It gives nil, for all, only if the flag is absent.
func allowList(c *cli.Context, flag string) []string {
	if !c.IsSet(flag) {
		return nil
	}
	names := []string{}
	for name := range strings.SplitSeq(strings.Join(c.StringSlice(flag), ","), ",") {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// childCommand is the process in which a door's run goes on.
func (a *app) childCommand() *cli.Command {
	return &cli.Command{
		Name: door.ChildCommand, Hidden: true,
		Action: func(c *cli.Context) error {
			syscall.CloseOnExec(3)
			ctx, done := interruptible(c.Context)
			defer done()
			return door.Carry(ctx, os.NewFile(3, "door"), func(dir string) (*runner.Workspace, error) {
				if err := enter(dir); err != nil {
					return nil, err
				}
				return a.workspace()
			})
		},
	}
}
