package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"wf/internal/proc"
)

// Pointer is a blob that stands for content in Git LFS.
type Pointer struct {
	Blob ID
	// OID is the content's SHA-256, in hex.
	OID string
}

// A pointer is smaller than 1024 bytes, and its keys after the version are sorted.
var pointerText = regexp.MustCompile(`\Aversion \S+\r?\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\r?\n`)

func (r *Repo) lfsObjects() string {
	storage := cmp.Or(r.Config("lfs.storage"), "lfs")
	if !filepath.IsAbs(storage) {
		storage = filepath.Join(r.CommonDir, storage)
	}
	return filepath.Join(storage, "objects")
}

// HoldsLFS tells whether the repository has any Git LFS content. It starts no process.
func (r *Repo) HoldsLFS() bool {
	entries, _ := os.ReadDir(r.lfsObjects())
	return len(entries) > 0
}

func (r *Repo) holds(p Pointer) bool {
	_, err := os.Stat(filepath.Join(r.lfsObjects(), p.OID[:2], p.OID[2:4], p.OID))
	return err == nil
}

// pointersAmong leaves out the blobs that are no pointers.
func (r *Repo) pointersAmong(blobs []ID) (pointers []Pointer, _ error) {
	for _, blob := range blobs {
		data, err := r.Read(blob)
		if err != nil {
			return nil, err
		}
		if match := pointerText.FindSubmatch(data); match != nil {
			pointers = append(pointers, Pointer{blob, string(match[1])})
		}
	}
	return pointers, nil
}

// HeldPointers lists the pointers whose content is here, among what the commits
// and trees of tips reach and those of bases do not.
func (r *Repo) HeldPointers(tips, bases []ID) ([]Pointer, error) {
	blobs, err := r.git("rev-list", "--objects", "--no-object-names", "--filter=object:type=blob", "--filter=blob:limit=1024",
		"--filter-provided-objects", "--missing=allow-promisor", "--stdin").input(revisions(tips, bases)).ids()
	if err != nil {
		return nil, err
	}
	pointers, err := r.pointersAmong(blobs)
	return slices.DeleteFunc(pointers, func(p Pointer) bool { return !r.holds(p) }), err
}

// WritePointers stores a commit that holds only pointers, each under its OID.
func (r *Repo) WritePointers(pointers []Pointer, parents ...ID) (ID, error) {
	e := r.Edit("")
	for _, p := range pointers {
		e.Set(p.OID, Entry{Regular, p.Blob})
	}
	tree, err := e.Write()
	if err != nil {
		return "", err
	}
	return r.WriteCommit(OwnCommit(tree, parents, 0, "wf: Git LFS pointers"))
}

// PointersIn reads the tree of a commit that WritePointers made.
func (r *Repo) PointersIn(id ID) ([]Pointer, error) {
	entries, err := r.readTree(id)
	if err != nil {
		return nil, err
	}
	blobs := make([]ID, len(entries))
	for i, entry := range entries {
		blobs[i] = entry.ID
	}
	return r.pointersAmong(blobs)
}

// CheckLFS fails unless git would check out content here, and not pointers.
func (r *Repo) CheckLFS() error {
	if _, err := proc.LookPath("git-lfs"); err != nil {
		return errors.New("the repository has files in Git LFS, and git-lfs is not installed on this machine; put it in PATH")
	}
	if r.Config("filter.lfs.process") == "" && r.Config("filter.lfs.smudge") == "" {
		return errors.New("a call wrote files in Git LFS, which git is not set up for here; set it up with: git lfs install")
	}
	return nil
}

// InstallLFSHooks makes a git push from the repository take its content along.
func (r *Repo) InstallLFSHooks() error {
	return r.git("lfs", "update").with("core.hooksPath=" + filepath.Join(r.CommonDir, "hooks")).run()
}

// FailedInLFS tells whether err is that of a git whose LFS filter failed.
func FailedInLFS(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && (strings.Contains(e.Stderr, "git-lfs") || strings.Contains(e.Stderr, "filter lfs failed"))
}

// lfsRemote names the remote to git-lfs, which takes a path for no remote at all and then turns to origin.
const lfsRemote = "wf-cluster"

// PushLFS gives the remote the content that it lacks.
func (r *Repo) PushLFS(ctx context.Context, m Remote, pointers []Pointer) error {
	const perCommand = 1000
	for some := range slices.Chunk(pointers, perCommand) {
		args := []string{"push", "--object-id", lfsRemote}
		for _, p := range some {
			args = append(args, p.OID)
		}
		if err := r.transferLFS(ctx, m, args...); err != nil {
			return fmt.Errorf("send Git LFS content: %w. If it cannot hold any, name one that can with --remote URL, or run with --cluster off", err)
		}
	}
	return nil
}

// FetchLFS gets the content that is not here yet.
func (r *Repo) FetchLFS(ctx context.Context, m Remote, pointers []Pointer) error {
	if pointers = slices.DeleteFunc(slices.Clone(pointers), r.holds); len(pointers) == 0 {
		return nil
	}
	commit, err := r.WritePointers(pointers) // git lfs fetch takes no OIDs
	if err == nil {
		err = r.transferLFS(ctx, m, "fetch", "--include=", "--exclude=", lfsRemote, string(commit))
	}
	if err != nil {
		return fmt.Errorf("fetch Git LFS content: %w", err)
	}
	return nil
}

func (r *Repo) transferLFS(ctx context.Context, m Remote, args ...string) error {
	if err := r.CheckLFS(); err != nil {
		return err
	}
	c, address := r.git(append([]string{"lfs"}, args...)...), m.url
	server := address // as lfs.url would name the remote
	if u, err := url.Parse(address); err == nil && strings.HasPrefix(u.Scheme, "http") {
		if m.Secret() != "" {
			c, address = c.withLogin(u.User), m.String()
		}
		server = strings.TrimSuffix(strings.TrimSuffix(address, "/"), ".git") + ".git/info/lfs"
	} else if filepath.IsAbs(address) {
		server = "file://" + address
	}
	c = c.with("remote."+lfsRemote+".url="+address, "lfs.locksverify=false", "lfs.fetchrecentalways=false")
	// A server that the repository names would win over the remote, and the other side does not know of it.
	if _, err := os.Lstat(filepath.Join(r.Checkout.Dir, ".lfsconfig")); err == nil || r.Config("lfs.url")+r.Config("lfs.pushurl") != "" {
		c = c.with("lfs.url="+server, "lfs.pushurl="+server)
	}
	_, err := m.talk(ctx, c, transferTime)
	return err
}

// withLogin hands git-lfs a login as a credential helper would. One in a URL or a setting would end up in its logs.
func (c command) withLogin(login *url.Userinfo) command {
	password, _ := login.Password()
	return c.with("lfs.access=basic", "credential.helper=", `credential.helper=!f() { test "$1" != get || printf %s "$WF_LFS_LOGIN"; }; f`).
		withEnv("WF_LFS_LOGIN=username=" + login.Username() + "\npassword=" + password + "\n")
}
