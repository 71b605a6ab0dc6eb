package git

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// TestEditorAgreesWithGit makes the same edits to a tree and to an index. The
// names are those on which git's order differs from the plain one.
func TestEditorAgreesWithGit(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		repo := newTestRepo(t, format)
		t.Run(format, rapid.MakeCheck(func(t *rapid.T) { editBoth(t, repo) }))
	}
}

func newTestRepo(t *testing.T, format string) *Repo {
	dir := t.TempDir()
	if err := (command{dir: dir, args: []string{"init", "--quiet", "--object-format=" + format}}).run(); err != nil {
		t.Fatal(err)
	}
	repo, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(repo.Close)
	return repo
}

func editBoth(t *rapid.T, repo *Repo) {
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	blob, err := repo.Write(BlobObject, nil)
	must(err)
	names := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "a.b", "a0", "a-", strings.Repeat("b", 1100), strings.Repeat("c", 1100)}), 1, 3)
	files, before := map[string]Entry{}, map[string]Entry{}
	var tree ID
	e := repo.Edit("")
	for range rapid.IntRange(1, 20).Draw(t, "edits") {
		path := strings.Join(names.Draw(t, "path"), "/")
		mode := rapid.SampledFrom([]Mode{0, Regular, Executable, Symlink}).Draw(t, "mode")
		if delete(files, path); mode == 0 {
			e.Set(path, Entry{})
		} else {
			maps.DeleteFunc(files, func(p string, _ Entry) bool { return strings.HasPrefix(p, path+"/") || strings.HasPrefix(path, p+"/") })
			files[path] = Entry{mode, blob}
			e.Set(path, files[path])
		}
		if rapid.IntRange(0, 5).Draw(t, "write") == 0 {
			tree, err = e.Write()
			must(err)
			e, before = repo.Edit(tree), maps.Clone(files)
		}
	}
	got, err := e.Write()
	must(err)

	var index strings.Builder
	for path, entry := range files {
		fmt.Fprintf(&index, "%o %s\t%s\n", uint32(entry.Mode), entry.ID, path)
	}
	must(repo.git("read-tree", "--empty").run())
	must(repo.git("update-index", "--index-info").input(index.String()).run())
	want, err := repo.Checkout.IndexTree()
	if must(err); got != want {
		t.Fatalf("the editor made %s, and git %s", got, want)
	}

	changes, err := repo.Diff(tree, got)
	must(err)
	for _, c := range changes {
		if before[c.Path] != c.From {
			t.Fatalf("%s was %v, not %v", c.Path, before[c.Path], c.From)
		}
		if before[c.Path] = c.To; !c.To.Exists() {
			delete(before, c.Path)
		}
	}
	if !maps.Equal(before, files) {
		t.Fatalf("the diff leads to %v, not %v", before, files)
	}
}
