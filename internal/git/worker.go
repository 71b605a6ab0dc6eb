package git

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
)

// InitFor makes an empty repository at dir that can hold the object like, unless one is there.
func InitFor(dir string, like ID) error {
	gitDir := filepath.Join(dir, ".git")
	if _, err := os.Lstat(gitDir); err == nil {
		return nil
	}
	format := "sha1"
	if len(like) == 64 {
		format = "sha256"
	}
	draft := gitDir + ".new" // so that a killed wf leaves no half of one
	err := errors.Join(os.RemoveAll(draft), command{args: []string{"init", "--quiet", "--initial-branch=wf-worker", "--object-format=" + format, draft}}.run())
	if err != nil {
		return err
	}
	return errors.Join(os.Rename(filepath.Join(draft, ".git"), gitDir), os.Remove(draft))
}

// workerSettings make git look into each submodule that is there, and make a
// checkout fail that cannot put content in place of a Git LFS pointer.
var workerSettings = [][2]string{
	{"submodule.active", "."},
	{"filter.lfs.process", "GIT_LFS_SKIP_SMUDGE=0 git-lfs filter-process"},
	{"filter.lfs.clean", "git-lfs clean -- %f"}, // git never runs it, but git-lfs takes it for the sign that it is set up
	{"filter.lfs.required", "true"},
	{"lfs.skipdownloaderrors", "false"},
}

// ConfigureWorker sets up a worker's repository at dir. It writes only what
// differs, because the calls of other runs may be at work there.
func ConfigureWorker(dir string, origin Remote) error {
	config := func(args ...string) command {
		return command{args: append([]string{"config", "--file", filepath.Join(dir, ".git", "config")}, args...)}
	}
	settings := workerSettings
	if origin.url != "" {
		settings = slices.Concat(settings, [][2]string{{"remote.origin.url", origin.String()}, {"remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*"}})
	}
	have, err := config("--list", "-z").fields()
	for _, setting := range settings {
		if err == nil && !slices.Contains(have, setting[0]+"\n"+setting[1]) {
			err = config("--", setting[0], setting[1]).run()
		}
	}
	return err
}

// Tidy lets git pack and prune, if it finds that due.
func (r *Repo) Tidy() error {
	return command{dir: r.Checkout.Dir, settings: []string{"gc.autoDetach=false"}, args: []string{"gc", "--auto", "--quiet"}}.run()
}
