// Command wf runs workflows of coding agents in a git repository, each call in
// a worktree and on a branch of its own.
package main

import (
	"embed"
	"io/fs"
	"os"

	"wf/internal/cli"
)

//go:embed all:.workflows
var workflows embed.FS

// ballast puts off the first garbage collection, which most commands then never
// reach. The libraries allocate enough for one before main can set anything, but
// the collector's goal counts global pointers. Unwritten, these take no memory.
var ballast [1 << 20]*byte

func main() {
	ballast[0] = nil                              // or the linker drops it
	builtin, _ := fs.Sub(workflows, ".workflows") // fails only for an invalid name
	os.Exit(cli.Main(cli.Process{
		Args: os.Args[1:], Env: os.Environ(), Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Builtin: builtin,
	}))
}
