package git

import (
	"slices"
	"strings"
	"testing"
)

// One git process gives all diffs, so none may spoil the next.
func TestFileDiffsAfterAnyOther(t *testing.T) {
	repo := newTestRepo(t, "sha1")
	tree := func(content string) ID {
		blob, err := repo.Write(BlobObject, []byte(content))
		e := repo.Edit("")
		e.Set("file", Entry{Regular, blob})
		id, writeErr := e.Write()
		if err != nil || writeErr != nil {
			t.Fatal(err, writeErr)
		}
		return id
	}
	const budget = 100_000
	small, long := tree("old\n"), strings.Repeat("x", budget/2)
	for _, c := range []struct {
		name       string
		to         ID
		last       string
		cut, fails bool
	}{
		{name: "no last newline", to: tree("end"), last: `\ No newline at end of file`},
		{name: "a line longer than the buffer", to: tree(long + "\n"), last: "+" + long},
		{name: "beyond the budget", to: tree(strings.Repeat("line\n", 2*budget)), last: "+line", cut: true},
		{name: "a missing tree", to: repo.Hash(TreeObject, []byte("missing")), fails: true},
	} {
		files, err := repo.FileDiffs(small, c.to, budget)
		if (err != nil) != c.fails || !c.fails && (len(files) != 1 || files[0].Cut != c.cut || files[0].Hunks[len(files[0].Hunks)-1] != c.last) {
			t.Errorf("%s gave %.200v, %v", c.name, files, err)
		}
		files, err = repo.FileDiffs(small, tree("new\n"), budget)
		if err != nil || len(files) != 1 || !slices.Equal(files[0].Hunks, []string{"@@ -1 +1 @@", "-old", "+new"}) {
			t.Errorf("the diff after %s is %.200v, %v", c.name, files, err)
		}
	}
}
