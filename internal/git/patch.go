package git

import (
	"bufio"
	"bytes"
	"io"
)

// PatchOptions choose how WritePatch shows a difference.
type PatchOptions struct{ Stat, NamesOnly, Binary bool }

// WritePatch writes the difference between two trees or commits as git diff does.
func (r *Repo) WritePatch(out io.Writer, from, to ID, opts PatchOptions) error {
	args := []string{"diff-tree", "-r", "--find-renames"}
	switch {
	case opts.NamesOnly:
		args = append(args, "--name-only")
	case opts.Stat:
		args = append(args, "--stat")
	case opts.Binary:
		args = append(args, "--binary")
	default:
		args = append(args, "--patch")
	}
	for _, tree := range []ID{from, to} {
		id, err := r.stored(tree)
		if err != nil {
			return err
		}
		args = append(args, string(id))
	}
	cmd := r.git(args...)
	cmd.stdout = out
	return cmd.run()
}

// FindAdded gives the first text file to which a commit after base adds a line
// that matches, or "a commit message", or "".
func (r *Repo) FindAdded(base, tip ID, matches func(line []byte) bool) (string, error) {
	commits, err := r.Commits([]ID{tip}, []ID{base})
	if err != nil {
		return "", err
	}
	patches, out := io.Pipe()
	defer patches.Close()
	cmd := r.git("diff-tree", "--stdin", "-r", "--unified=0", "--no-prefix", "--find-renames", "--always", "--pretty=raw").input(revisions(commits, nil))
	cmd.stdout = out
	go func() { out.CloseWithError(cmd.run()) }()
	var file []byte
	for lines := bufio.NewReader(patches); err == nil; {
		var line []byte
		if line, err = lines.ReadBytes('\n'); bytes.HasPrefix(line, []byte("+")) && matches(line) {
			return string(bytes.TrimSpace(file)), nil
		}
		if bytes.HasPrefix(line, []byte("    ")) && matches(line) { // with no context lines, only a message is indented
			return "a commit message", nil
		}
		if name, ok := bytes.CutPrefix(line, []byte("+++ ")); ok {
			file = name
		}
	}
	if err == io.EOF { //nolint:errorlint // a pipe gives it bare
		err = nil
	}
	return "", err
}
