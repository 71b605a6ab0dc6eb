// Package e2e tests and times the built binary, on real git. Its tests run in the
// repository's top folder, and none of them may depend on the machine's agents or keys.
package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"wf/journal"
)

// tools are all the programs that tests may find, beside wf. PATH holds nothing
// else, so that no agent on the developer's machine is ever started.
var tools = strings.Fields(`awk basename bash cat chmod cmp cp cut date dd diff dirname du echo env expr false find flock go gofmt grep gzip head
	id kill ln ls mkdir mkfifo mktemp mv node npm od perl printf ps python3 readlink rm rmdir script sed seq setpriv setsid sh sleep sort stat
	tail tar tee test touch tr true truncate uname uniq unshare mount wc xargs yes git git-lfs git-upload-pack git-receive-pack`)

// testRoot holds what all tests share.
var testRoot string

func TestMain(m *testing.M) {
	var err error
	if testRoot, err = os.MkdirTemp("", "wf-test-"); err == nil {
		err = errors.Join(os.Chmod(testRoot, 0o755), os.Chdir("..")) // some scenarios run as another user
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(testRoot)
	m.Run()
}

// binDir builds wf, with the race detector if the tests have it, and links the tools beside it.
var binDir = sync.OnceValues(func() (string, error) {
	info, _ := debug.ReadBuildInfo()
	return buildBin("bin", slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}))
})

// plainBinDir is binDir without the race detector, for tests that start wf thousands of times.
var plainBinDir = sync.OnceValues(func() (string, error) { return buildBin("plain", false) })

// noteSources tells go test's cache what the tests depend on. It sees the files
// that this process looks at, and not those that go build does.
func noteSources() {
	top, _ := os.Getwd()
	_ = filepath.Walk(top, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.IsDir() && slices.Contains([]string{".git", ".tools", "dist"}, info.Name()) {
			return filepath.SkipDir
		}
		return nil
	})
}

func compileWF(path string, race bool, flags ...string) error {
	build := exec.Command("go", slices.Concat([]string{"build", "-o", path, fmt.Sprint("-race=", race)}, flags, []string{"."})...)
	if !race {
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
	}
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build wf: %w\n%s", err, out)
	}
	return nil
}

func buildBin(name string, race bool) (string, error) {
	noteSources()
	dir := filepath.Join(testRoot, name)
	if err := compileWF(filepath.Join(dir, "wf"), race); err != nil {
		return "", err
	}
	for _, tool := range tools {
		// WF_TEST_GIT names a folder with another git, and git-lfs.
		path, err := exec.LookPath(filepath.Join(os.Getenv("WF_TEST_GIT"), tool))
		if err != nil || !strings.HasPrefix(tool, "git") {
			path, err = exec.LookPath(tool)
		}
		if err == nil {
			if err := os.Symlink(path, filepath.Join(dir, tool)); err != nil {
				return "", err
			}
		}
	}
	return dir, nil
}

// cleanEnv is the whole environment of a test: no key, no agent, no config of the developer's.
func cleanEnv(bin, home string) []string {
	return []string{
		"PATH=" + bin, "HOME=" + home, "GIT_CONFIG_NOSYSTEM=1", "GORACE=atexit_sleep_ms=0 halt_on_error=1",
		"GIT_AUTHOR_NAME=User", "GIT_AUTHOR_EMAIL=user@example.com", "GIT_COMMITTER_NAME=User", "GIT_COMMITTER_EMAIL=user@example.com",
	}
}

// fataler is what tests, benchmarks and property tests have in common.
type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

// project is a repository with a home folder of its own, for tests written in Go.
type project struct {
	t         fataler
	bin       string
	dir, home string
	env       []string
}

func newProject(t fataler, root string, binDir func() (string, error)) *project {
	t.Helper()
	bin, err := binDir()
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	p := &project{t: t, bin: bin, dir: filepath.Join(root, "repo"), home: filepath.Join(root, "home")}
	if err = errors.Join(err, os.MkdirAll(p.dir, 0o777), os.MkdirAll(p.home, 0o777)); err != nil {
		t.Fatalf("%v", err)
	}
	p.env = cleanEnv(bin, p.home)
	p.sh("git init -q -b main && git config gc.auto 0 && git config maintenance.auto false")
	return p
}

func (p *project) command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(p.bin, name), args...)
	cmd.Dir, cmd.Env = p.dir, p.env
	return cmd
}

// run gives a program's stdout, and fails the test unless it exits with one of the codes.
func (p *project) run(codes []int, name string, args ...string) string {
	p.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := p.command(context.Background(), name, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil || !slices.Contains(codes, cmd.ProcessState.ExitCode()) {
		p.t.Fatalf("%s %q: %v\n%s%s", name, args, err, &stdout, &stderr)
	}
	return stdout.String()
}

func (p *project) sh(script string) string {
	p.t.Helper()
	return p.run([]int{0}, "sh", "-ec", script)
}

// wf runs a command that must complete, and gives its report.
func (p *project) wf(args ...string) journal.Report {
	p.t.Helper()
	var report journal.Report
	if err := json.Unmarshal([]byte(p.run([]int{0}, "wf", append(args, "--json")...)), &report); err != nil {
		p.t.Fatalf("wf %q: %v", args, err)
	}
	return report
}

// write puts a file at a path, which may be relative to the repository.
func (p *project) write(path, content string) string {
	p.t.Helper()
	if !filepath.IsAbs(path) {
		path = filepath.Join(p.dir, path)
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666)); err != nil {
		p.t.Fatalf("%v", err)
	}
	return path
}

// script saves a workflow outside the repository, and gives its path.
func (p *project) script(source string) string {
	return p.write(filepath.Join(p.home, "flow.js"), source)
}

// useShellAgent makes agent() run its prompt as a shell script.
func (p *project) useShellAgent() {
	p.write(filepath.Join(p.home, ".config/wf/config.yaml"), shellAgentConfig)
}

const shellAgentConfig = "backends:\n  shell: {type: command, command: [sh], raw: true}\n"

// userState is a shell script that prints all that a run must leave as it is.
const userState = `gitdir=$(git rev-parse --git-dir); common=$(git rev-parse --git-common-dir)
find . -name .git -prune -o -type f -print0 | sort -z | xargs -0 stat -c '%n %a %s %y' --
for f in "$gitdir/index" "$gitdir/HEAD" "$common/config"; do git hash-object --no-filters "$f"; done
git rev-parse HEAD; git stash list --format=%H`
