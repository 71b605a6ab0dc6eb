// Package runner is the engine: it starts, resumes and lands runs, keeps their
// strands, schedules their calls within caps and budgets, and replays what the
// journal already holds. It prints nothing; callers watch the journal.
package runner

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"wf/agents"
	"wf/internal/git"
	"wf/journal"
	"wf/saved"
	"wf/worktree"
)

// Version is that of wf. A release has the tag "v" + Version.
const Version = "0.1.0"

// Options say where a Workspace is and what it can use.
type Options struct {
	// Dir is any folder of the checkout. Empty is the working directory.
	Dir string
	// Env is the environment of calls, and where HOME, PATH and keys are found.
	// Nil is the environment of this process.
	Env []string
	// Builtin holds the built-in workflows and agents, laid out as .workflows is. It may be nil.
	Builtin fs.FS
	// Backends are the program's own, by name. They win over the config's of the
	// same name, and the first by name is the default in place of the config's.
	Backends map[string]agents.Backend
	// Observe sees the records of every run that the workspace starts or resumes.
	// Runs that overlap call it at the same time.
	Observe journal.Observer
}

// Workspace is a checkout, with its saved workflows and its runs.
type Workspace struct {
	Repo    *git.Repo
	Library *saved.Library
	Runs    journal.Store

	env     []string
	cache   string
	observe journal.Observer
	plugged map[string]agents.Backend
	// roots are the names by which a prompt may call the checkout.
	roots []string
	// fileKeys reads the config when it is first asked.
	fileKeys func() secrets
}

// Open finds the repository. It reads no config and no workflow yet.
func Open(opts Options) (*Workspace, error) {
	opts, err := opts.complete()
	if err != nil {
		return nil, err
	}
	repo, err := git.Open(opts.Dir)
	if err != nil {
		return nil, err
	}
	ws := &Workspace{
		Repo: repo, Library: NewLibrary(repo.Checkout.Dir, opts), Runs: journal.StoreIn(repo.CommonDir),
		env: git.WithoutLocation(opts.Env), roots: []string{repo.Checkout.Dir}, observe: opts.Observe, plugged: opts.Backends,
	}
	ws.fileKeys = sync.OnceValue(ws.findFileKeys)
	// The shell may know the checkout by a path through a symbolic link.
	if resolved, err := filepath.EvalSymlinks(opts.Dir); err == nil {
		if alias, ok := strings.CutSuffix(opts.Dir, strings.TrimPrefix(resolved, repo.Checkout.Dir)); ok && alias != repo.Checkout.Dir && filepath.IsAbs(alias) {
			ws.roots = append(ws.roots, alias)
		}
	}
	ws.cache = ws.getenv("XDG_CACHE_HOME")
	if !filepath.IsAbs(ws.cache) {
		ws.cache, _ = os.UserCacheDir()
	}
	return ws, nil
}

// complete fills in what the zero values stand for.
func (opts Options) complete() (_ Options, err error) {
	for name, backend := range opts.Backends {
		if name == "" || backend == nil {
			return opts, fmt.Errorf("Options.Backends[%q] needs both a name and a Backend", name)
		}
	}
	if opts.Env == nil {
		opts.Env = os.Environ()
	}
	opts.Dir, err = filepath.Abs(opts.Dir)
	return opts, err
}

// NewLibrary gives the saved workflows of the checkout at root, which may be empty.
func NewLibrary(root string, opts Options) *saved.Library {
	home := agents.Getenv(opts.Env, "HOME")
	library := &saved.Library{Root: root, Home: home, ConfigHome: agents.Getenv(opts.Env, "XDG_CONFIG_HOME"), Builtin: opts.Builtin}
	if home != "" {
		library.ConfigHome = cmp.Or(library.ConfigHome, filepath.Join(home, ".config"))
	}
	return library
}

// Close ends the workspace's helper processes.
func (ws *Workspace) Close() { ws.Repo.Close() }

func (ws *Workspace) getenv(name string) string { return agents.Getenv(ws.env, name) }

// PoolDir gives the folder of the repository's worktrees.
func (ws *Workspace) PoolDir() (string, error) {
	if ws.cache == "" {
		return "", errors.New("neither HOME nor XDG_CACHE_HOME is set, so there is no place for worktrees")
	}
	return worktree.PoolDir(filepath.Join(ws.cache, "wf"), ws.Repo), nil
}
