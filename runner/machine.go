package runner

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"

	"wf/agents"
	"wf/agents/catalog"
	"wf/internal/proc"
	"wf/runner/cluster"
	"wf/saved"
	"wf/worktree"
)

// Machine is what the config and the environment give to calls: back ends,
// keys and a sandbox.
type Machine struct {
	Config  *saved.Config
	Catalog *catalog.Catalog

	// SandboxMethod starts a process, the first time that it is asked.
	SandboxMethod func() proc.Method

	ws *Workspace
	// withKeys and keyless are the two environments that a call can get.
	withKeys, keyless []string
	secrets
	// These spare each call a search of PATH.
	usable func() []string
	opened map[string]*catalog.Entry
}

// Machine reads the config.
func (ws *Workspace) Machine() (*Machine, error) {
	config, err := ws.Library.Config()
	if err != nil {
		return nil, err
	}
	var specs []catalog.Spec
	for name, b := range config.Backends {
		specs = append(specs, catalog.Spec{
			Name: name, Type: b.Type, Model: b.Model, Command: b.Command, Raw: b.Raw, Price: (*catalog.Price)(b.Price),
			API: b.API, URL: b.URL, KeyEnv: b.KeyEnv, ContextWindow: b.ContextWindow,
			Untrusted: b.FromRepo && !slices.Contains(config.GrantKeys, name),
		})
	}
	for i, name := range slices.Sorted(maps.Keys(ws.plugged)) {
		if specs = append(specs, catalog.Spec{Name: name, Plugged: ws.plugged[name]}); i == 0 {
			config.Backend = name
		}
	}
	m := &Machine{Config: config, Catalog: catalog.New(specs, ws.env), ws: ws, opened: map[string]*catalog.Entry{}}
	m.usable, m.SandboxMethod = sync.OnceValue(m.Catalog.Names), sync.OnceValue(m.trySandbox)
	// A background gc or file monitor would be killed with the call, halfway.
	clusterKeys := cluster.KeyVariables(ws.env)
	m.withKeys = withGitConfig(agents.Without(ws.env, clusterKeys), [][2]string{
		{"branch.autoSetupMerge", "false"}, {"gc.auto", "0"}, {"maintenance.auto", "false"}, {"core.fsmonitor", "false"},
	})
	keys := m.Catalog.KeyVariables()
	m.keyless = agents.Without(m.withKeys, keys)
	for _, name := range append(keys, clusterKeys...) {
		if secret := ws.getenv(name); len(secret) >= shortestSecret {
			quoted, _ := json.Marshal(secret)
			m.secrets = append(m.secrets, []byte(secret), quoted[1:len(quoted)-1])
		}
	}
	slices.SortFunc(m.secrets, func(a, b []byte) int { return len(b) - len(a) })
	m.secrets = slices.CompactFunc(m.secrets, bytes.Equal)
	return m, nil
}

// withGitConfig adds settings to those that env passes to git.
func withGitConfig(env []string, settings [][2]string) []string {
	n, _ := strconv.Atoi(agents.Getenv(env, "GIT_CONFIG_COUNT"))
	env = agents.Without(env, []string{"GIT_CONFIG_COUNT"})
	for _, setting := range settings {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", n, setting[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", n, setting[1]))
		n++
	}
	return slices.Clip(append(env, "GIT_CONFIG_COUNT="+strconv.Itoa(n)))
}

// openPool gives a pool of up to size worktrees, with the run's scratch folder open.
func (m *Machine) openPool(checkout *worktree.Checkout, size int, confinement *confinement) (*worktree.Pool, error) {
	dir, err := m.ws.PoolDir()
	if err != nil {
		return nil, err
	}
	return worktree.NewPool(worktree.Options{
		Dir: dir, Checkout: checkout, Size: size, Keep: m.Config.Concurrency, Setup: m.Config.Setup, Caches: m.Config.Caches,
		Env: m.keyless, Sandbox: confinement.sandbox, Tracking: m.ws.getenv("WF_TRACKING"),
	})
}
