package git

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"wf/internal/proc"
)

// Repo is a repository's objects, refs and config. It is safe for concurrent use.
type Repo struct {
	// Checkout is the worktree in which the repository was opened.
	Checkout *Worktree
	// CommonDir is the git folder that all worktrees share.
	CommonDir string

	sha256   bool
	config   func() map[string]string
	objects  func() objectStore
	trees    treeCache
	batch    *batchStore
	refs     *server
	resolver *server
	differ   *server
}

// Open finds the repository whose checkout holds dir.
func Open(dir string) (*Repo, error) {
	out, err := command{dir: dir, args: []string{
		"rev-parse", "--path-format=absolute", "--show-object-format", "--show-toplevel", "--git-dir", "--git-common-dir",
	}}.line()
	if errors.Is(err, proc.ErrNotFound) {
		return nil, errors.New("git is not installed; wf needs git 2.38 or later in PATH")
	}
	if e, ok := errors.AsType[*Error](err); ok && strings.Contains(e.Stderr, "not a git repository") {
		return nil, fmt.Errorf("%s is not in a git repository; change to one, or make one with: git init", dir)
	}
	if err != nil {
		return nil, fmt.Errorf("open the repository at %s: %w", dir, err)
	}
	lines := strings.Split(out, "\n")
	if len(lines) != 4 {
		return nil, fmt.Errorf("cannot read where the repository at %q is; wf needs git 2.38 or later, and a path with no line break", dir)
	}
	r := &Repo{CommonDir: lines[3], sha256: lines[0] == "sha256"}
	r.Checkout = r.newWorktree(lines[1], lines[2])
	r.config = sync.OnceValue(r.readConfig)
	r.batch = newBatchStore(r)
	r.objects = sync.OnceValue(r.openObjects)
	r.refs = &server{command: r.git("update-ref", "--stdin", "-z").with("core.logAllRefUpdates=false")}
	r.resolver = &server{command: r.git("cat-file", "--batch-check=%(objectname)")}
	r.differ = r.newDiffer()
	return r, nil
}

// CheckVersion refuses a git that lacks merge-tree --write-tree.
func CheckVersion() (version string, err error) {
	out, err := command{args: []string{"version"}}.line()
	if err != nil {
		return "", err
	}
	version = strings.TrimPrefix(out, "git version ")
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err == nil && major*1000+minor < 2038 {
		return version, fmt.Errorf("git %s is too old; wf needs 2.38 or later", version)
	}
	return version, nil
}

// Close ends the repository's long-lived git processes.
func (r *Repo) Close() {
	r.refs.close()
	r.resolver.close()
	r.differ.close()
	r.batch.close()
	r.Checkout.Close()
}

func (r *Repo) git(args ...string) command { return r.Checkout.git(args...) }

func (r *Repo) readConfig() map[string]string {
	// A config that git cannot read has failed Open already.
	fields, _ := command{dir: r.Checkout.Dir, args: []string{"config", "--list", "-z"}}.fields()
	config := make(map[string]string, len(fields))
	for _, field := range fields {
		key, value, hasValue := strings.Cut(field, "\n")
		if !hasValue {
			value = "true"
		}
		config[key] = value
	}
	return config
}

// Config gives the value that a lower-case key had when it was first asked for.
func (r *Repo) Config(key string) string { return r.config()[key] }

func (r *Repo) configBool(key string, fallback bool) bool {
	value, set := r.config()[key]
	if !set {
		return fallback
	}
	switch strings.ToLower(value) {
	case "", "false", "no", "off", "0":
		return false
	}
	return true
}

// Sparse tells whether the checkout is sparse.
func (r *Repo) Sparse() bool { return r.configBool("core.sparsecheckout", false) }

// Reftable tells whether refs are kept in tables and not in files.
func (r *Repo) Reftable() bool { return r.Config("extensions.refstorage") == "reftable" }

// Layout changes whenever one tree would be checked out differently.
func (r *Repo) Layout() ID {
	layout := []string{r.Checkout.ownSettings(), readFile(filepath.Join(r.CommonDir, "info", "attributes"))}
	for _, key := range []string{
		"core.autocrlf", "core.eol", "core.symlinks", "core.sparsecheckout", "core.attributesfile",
		"filter.lfs.smudge", "filter.lfs.process", "extensions.refstorage",
	} {
		layout = append(layout, r.Config(key))
	}
	return r.Hash(BlobObject, []byte(terminated(layout)))
}

// ExcludesChanged tells whether info/exclude or info/attributes may have been written since a time.
func (r *Repo) ExcludesChanged(since time.Time) bool {
	return slices.ContainsFunc([]string{"exclude", "attributes"}, func(name string) bool {
		info, err := os.Stat(filepath.Join(r.CommonDir, "info", name))
		return err == nil && info.ModTime().After(since.Add(-20*time.Millisecond))
	})
}

// Resolve gives the commit that rev names.
func (r *Repo) Resolve(rev string) (ID, error) {
	out, err := r.git("rev-parse", "--quiet", "--verify", "--end-of-options", rev+"^{commit}").line()
	if answeredNo(err) {
		return "", fmt.Errorf("%q names no commit", rev)
	}
	return ID(out), err
}

// readFile gives "" for a file that cannot be read.
func readFile(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}
