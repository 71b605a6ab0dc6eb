package e2e

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"wf/runner/cluster"
)

// TestCluster runs testdata/cluster/*.txtar, which are scenarios with a real
// Temporal server. $CLUSTER is its address, $TEMPORAL its command line, and $REMOTE an empty bare repository.
func TestCluster(t *testing.T) {
	needTemporal(t)
	runAtSites(t, "testdata/cluster")
}

// TestClusterWithoutServer runs the scenarios that never start it.
func TestClusterWithoutServer(t *testing.T) { runAtSites(t, "testdata/cluster/serverless") }

func runAtSites(t *testing.T, dir string) {
	bin, err := binDir()
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:                 dir,
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			if err := setUpScenario(env, bin); err != nil {
				return err
			}
			address, err := closedPort()
			s := &site{bin: bin, out: env.Getenv("OUT"), address: address, daemons: map[string]*daemon{}}
			env.Values[siteKey{}] = s
			env.Setenv("CLUSTER", address)
			env.Setenv("REMOTE", filepath.Join(s.out, "remote.git"))
			env.Setenv("TEMPORAL", filepath.Join(os.Getenv("WF_TEST_TEMPORAL"), "temporal"))
			env.Defer(s.close)
			return err
		},
		Condition: func(name string) (bool, error) { return condition(bin, name) },
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"wf": wfCommand, "git": program("git"), "sh": shCommand, "repo": repoCommand, "shellagent": shellAgentCommand, "model": modelCommand,
			"json": jsonCommand, "capture": captureCommand, "await": awaitCommand, "remember": rememberCommand, "untouched": untouchedCommand,
			"temporal": atSite((*site).temporal), "worker": atSite((*site).worker), "stranger": atSite((*site).stranger),
			"gateway": atSite((*site).gateway), "githost": atSite((*site).gitHost),
			"sigkill": atSite(sending(syscall.SIGKILL, -1)), "sigterm": atSite(sending(syscall.SIGTERM, 0)),
		},
	})
}

// site is the server and the workers of one scenario.
type site struct {
	bin, out, address string
	daemons           map[string]*daemon
}

type siteKey struct{}

func atSite(command func(*site, *testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, _ bool, args []string) { command(ts.Value(siteKey{}).(*site), ts, args) }
}

func (s *site) close() {
	for _, d := range s.daemons {
		d.end(syscall.SIGKILL)
	}
}

// temporal is "temporal [durable]". It starts the server, and makes the remote the first time.
func (s *site) temporal(ts *testscript.TestScript, args []string) {
	shCommand(ts, false, []string{"test -d $REMOTE || git init -q --bare $REMOTE"})
	d, err := startTemporal(s.out, s.address, len(args) > 0)
	ts.Check(err)
	s.daemons["temporal"] = d
}

// worker is "worker NAME [VAR=VALUE…] [FLAGS…]". Its home is $OUT/NAME and its
// log $OUT/NAME.log. Its config is $OUT/worker.yaml, or else that of the shell agent.
func (s *site) worker(ts *testscript.TestScript, args []string) {
	name, flags := args[0], args[1:]
	env := []string{"OUT=" + s.out, "WORKER=" + name}
	for len(flags) > 0 && !strings.HasPrefix(flags[0], "-") {
		env, flags = append(env, flags[0]), flags[1:]
	}
	home := filepath.Join(s.out, name)
	config, err := os.ReadFile(filepath.Join(s.out, "worker.yaml"))
	if err != nil {
		config = []byte(shellAgentConfig)
	}
	d, err := startWorker(s.bin, home, string(config), env, append([]string{"--cluster", s.address, "--remote", ts.Getenv("REMOTE")}, flags...)...)
	ts.Check(err)
	s.daemons[name] = d
	ts.Defer(func() { ts.Logf("%s.log:\n%s", name, d.output()) })
}

// stranger is "stranger QUEUE". It starts a worker of another version of wf.
func (s *site) stranger(ts *testscript.TestScript, args []string) {
	ctx, stop := context.WithCancel(context.Background())
	ready, ended := make(chan struct{}), make(chan struct{})
	var err error
	w := &cluster.Worker{
		Member: cluster.Member{Version: "v0.0.1/0", Slots: 8},
		Ready:  func(string, cluster.Target) { close(ready) }, Warn: func(string) {},
	}
	go func() {
		defer close(ended)
		err = w.Serve(ctx, cluster.Target{Address: s.address, Queue: args[0], Env: []string{"TEMPORAL_CONFIG_FILE=" + os.DevNull}})
	}()
	ts.Defer(func() { stop(); <-ended })
	select {
	case <-ready:
	case <-ended:
		ts.Fatalf("%v", err)
	}
}

// sending makes "sigkill NAME" and "sigterm NAME", which wait for that daemon to exit.
func sending(signal syscall.Signal, want int) func(*site, *testscript.TestScript, []string) {
	return func(s *site, ts *testscript.TestScript, args []string) {
		if got := s.daemons[args[0]].end(signal); got != want {
			ts.Fatalf("%s exited with %d, want %d", args[0], got, want)
		}
	}
}
