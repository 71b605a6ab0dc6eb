package git

import (
	"os"
	"path/filepath"
	"strings"
)

// OpenNested opens the repository whose top folder is dir, or gives nil.
func OpenNested(dir string) *Repo {
	if _, err := os.Lstat(filepath.Join(dir, ".git")); err != nil {
		return nil
	}
	repo, err := Open(dir)
	if err != nil || repo.Checkout.Dir != dir {
		return nil
	}
	return repo
}

// Gitlinks gives the submodules of a tree or commit, by path.
func (r *Repo) Gitlinks(tree ID) (map[string]ID, error) {
	fields, err := r.git("ls-tree", "-r", "-d", "-z", string(tree)).fields()
	links := map[string]ID{}
	for _, field := range fields {
		meta, path, _ := strings.Cut(field, "\t")
		if id, ok := strings.CutPrefix(meta, "160000 commit "); ok {
			links[path] = ID(id)
		}
	}
	return links, err
}

// Shallow tells whether the repository lacks some of its history.
func (r *Repo) Shallow() bool { return readFile(filepath.Join(r.CommonDir, "shallow")) != "" }

// DetachedAt cheaply reads a detached HEAD. For any other it gives no commit's ID.
func DetachedAt(gitDir string) ID {
	return ID(strings.TrimSpace(readFile(filepath.Join(gitDir, "HEAD"))))
}

// Reset makes a linked worktree a clean, detached checkout of commit.
func (w *Worktree) Reset(commit ID) error {
	if err := w.ForgetOperations(); err != nil {
		return err
	}
	if err := w.git("checkout", "--quiet", "--force", "--detach", string(commit)).run(); err != nil {
		return err
	}
	return w.git("clean", "-ffdxq").run()
}

// StageAll does git add -A and gives the index as a tree.
func (w *Worktree) StageAll() (ID, error) {
	if err := w.indexCommand("add", "--all").run(); err != nil {
		return "", err
	}
	return w.IndexTree()
}
