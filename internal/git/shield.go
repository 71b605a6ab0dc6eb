package git

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
)

// A submodule's config names its checkout in core.worktree, and git submodule
// update sets that to wherever it finds the submodule. Run above a linked worktree
// of the submodule, it would take the submodule away from the user's checkout. So
// such a worktree gets a shield as its common folder: links to all that the real
// one holds, and a copy of its config without that setting.

// ShieldDir is the shield's name in the submodule's git folder.
const ShieldDir = "wf-shield"

var worktreeSetting = regexp.MustCompile(`(?mi)^[ \t]*worktree[ \t]*=.*\n?`)

// Shield makes the shield or brings it up to date, if the repository needs one, and gives it to a linked worktree.
func (r *Repo) Shield(gitDir string) error {
	config, shield := readFile(filepath.Join(r.CommonDir, "config")), filepath.Join(r.CommonDir, ShieldDir)
	if _, err := os.Lstat(shield); err != nil && !worktreeSetting.MatchString(config) {
		return nil
	}
	err := os.MkdirAll(shield, 0o777)
	for _, name := range []string{"hooks", "info", "lfs", "logs"} { // git cannot make a folder through a link
		err = cmp.Or(err, os.MkdirAll(filepath.Join(r.CommonDir, name), 0o777))
	}
	for _, name := range []string{"HEAD", "hooks", "index", "info", "lfs", "logs", "objects", "packed-refs", "refs", "reftable", "shallow", "worktrees"} {
		if linkErr := os.Symlink("../"+name, filepath.Join(shield, name)); !errors.Is(linkErr, fs.ErrExist) {
			err = cmp.Or(err, linkErr)
		}
	}
	if err == nil {
		err = replaceFile(filepath.Join(shield, "config"), worktreeSetting.ReplaceAllString(config, ""))
	}
	if err != nil {
		return err
	}
	return replaceFile(filepath.Join(gitDir, "commondir"), "../../"+ShieldDir+"\n")
}

// replaceFile changes a file at once, and only if it differs. The config may hold a password, so it is private.
func replaceFile(path, content string) error {
	if readFile(path) == content {
		return nil
	}
	draft := path + "." + rand.Text()
	if err := os.WriteFile(draft, []byte(content), 0o600); err != nil {
		return errors.Join(err, os.RemoveAll(draft))
	}
	return os.Rename(draft, path)
}
