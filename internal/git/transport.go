package git

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"wf/internal/proc"
)

// Remote is another repository, by its URL or absolute path. It never prints the login that the URL may hold.
type Remote struct{ url string }

// RemoteAt gives the remote at a URL.
func RemoteAt(url string) Remote { return Remote{url} }

// split takes a URL's login out, if it has a password or a lone name that may be a token.
func (m Remote) split() (public, secret string) {
	scheme, rest, _ := strings.Cut(m.url, "://")
	authority, _, _ := strings.Cut(rest, "/")
	at := strings.LastIndexByte(authority, '@')
	if _, port, ok := strings.Cut(authority, ":"); at < 0 && ok && strings.Trim(port, "0123456789") != "" && !strings.HasPrefix(authority, "[") {
		at = strings.LastIndexByte(rest, '@') // a password with a slash in it
	}
	if at < 0 {
		return m.url, ""
	}
	name, password, ok := strings.Cut(rest[:at], ":")
	if !ok && !strings.Contains(scheme, "http") {
		return m.url, ""
	}
	return scheme + "://" + rest[at+1:], cmp.Or(password, name)
}

// Secret gives what String leaves out, or "".
func (m Remote) Secret() string {
	_, secret := m.split()
	return secret
}

func (m Remote) String() string {
	public, _ := m.split()
	return public
}

// transferTime bounds a push or a fetch, and listTime the look at a remote that shows whether it is there.
const (
	transferTime = 30 * time.Minute
	listTime     = 10 * time.Second
)

// talk runs a command that reaches the remote. Unlike others it can be cut off,
// which leaves at most objects that no ref names.
func (m Remote) talk(ctx context.Context, c command, limit time.Duration) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("git %s gave no answer in %s", c.args[0], limit))
	defer cancel()
	var stdout, stderr strings.Builder
	p := c.with("core.logAllRefUpdates=false", "http.lowSpeedLimit=1", "http.lowSpeedTime=60").process()
	p.Stdout, p.Stderr = &stdout, &stderr
	code, err := proc.Run(ctx, p)
	if err == nil && code != 0 {
		text := strings.ReplaceAll(strings.TrimSpace(stderr.String()), m.url, m.String())
		if secret := m.Secret(); secret != "" {
			text = strings.ReplaceAll(text, secret, "[redacted]")
		}
		err = &Error{Command: c.args[0], Code: code, Stderr: gist(text)}
	}
	if err != nil {
		return "", fmt.Errorf("cannot use the remote %s: %w", m, err)
	}
	return stdout.String(), nil
}

// gist puts what git said on one line. It stops at general advice, and after the first ref that was refused.
func gist(stderr string) string {
	var kept []string
	for line := range strings.Lines(stderr) {
		words := strings.Fields(line)
		if len(words) == 0 {
			break
		}
		if words[0] != "To" {
			kept = append(kept, strings.Join(words, " "))
		}
		if words[0] == "!" {
			break
		}
	}
	return strings.Join(kept, "; ")
}

// Refs names the remote's refs under a prefix. It uses the config of the repository at dir, if that is in one.
func (m Remote) Refs(ctx context.Context, dir, prefix string) ([]string, error) {
	out, err := m.talk(ctx, command{dir: dir, args: []string{"ls-remote", "--refs", "--", m.url, prefix + "*"}}, listTime)
	var refs []string
	for line := range strings.Lines(out) {
		if _, ref, _ := strings.Cut(strings.TrimSpace(line), "\t"); strings.HasPrefix(ref, prefix) {
			refs = append(refs, ref)
		}
	}
	return refs, err
}

// PushRefs sets or deletes refs of the remote, whatever they held. No hook of the user's runs.
func (r *Repo) PushRefs(ctx context.Context, m Remote, updates ...RefUpdate) error {
	if len(updates) == 0 {
		return nil
	}
	args := []string{"push", "--quiet", "--force", "--no-follow-tags", "--no-signed", "--recurse-submodules=no", "--", m.url}
	for _, u := range updates {
		args = append(args, string(u.New)+":"+u.Ref)
	}
	_, err := m.talk(ctx, r.git(args...), transferTime)
	return err
}

// Mirror is a prefix of a remote's refs, and the prefix under which they are kept here.
type Mirror struct{ Theirs, Ours string }

// FetchRefs makes the mirrors current, and changes no other ref. If known is not
// empty, git tells the remote only of the refs under it, and not of every branch.
func (r *Repo) FetchRefs(ctx context.Context, m Remote, known string, mirrors ...Mirror) error {
	args := []string{
		"fetch", "--quiet", "--no-tags", "--prune", "--no-prune-tags", "--no-write-fetch-head", "--no-write-commit-graph",
		"--no-auto-maintenance", "--no-recurse-submodules", "--no-show-forced-updates",
	}
	if known != "" {
		args = append(args, "--negotiation-tip="+known+"*")
	}
	args = append(args, "--", m.url)
	for _, mirror := range mirrors {
		args = append(args, "+"+mirror.Theirs+"*:"+mirror.Ours+"*")
	}
	_, err := m.talk(ctx, r.git(args...).with("advice.fetchShowForcedUpdates=false"), transferTime)
	return err
}
