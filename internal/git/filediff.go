package git

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// FileDiff is what changed in one file, cut to a size that a person can read.
type FileDiff struct {
	Path string
	// OldPath is set if the file was renamed.
	OldPath        string
	From, To       Entry
	Added, Removed int
	// Opaque is true of binary and very large files, which have sizes in place of Hunks.
	Opaque           bool
	FromSize, ToSize int64
	// Hunks are the lines of the patch, without its header. Cut says that there are more.
	Hunks []string
	Cut   bool
}

// Paths gives the file's name, and its old one if it was renamed.
func (d FileDiff) Paths() []string {
	if d.OldPath != "" {
		return []string{d.Path, d.OldPath}
	}
	return []string{d.Path}
}

// What FileDiffs shows of one file.
const (
	// LargeFile is the size above which git does not even read a file.
	LargeFile = 2 << 20
	fileLines = 5000
)

// FileDiffs describes the difference between two trees, with at most about budget bytes of patches.
func (r *Repo) FileDiffs(from, to ID, budget int) ([]FileDiff, error) {
	if from == to {
		return nil, nil
	}
	from, fromErr := r.stored(from)
	to, toErr := r.stored(to)
	if err := errors.Join(fromErr, toErr); err != nil {
		return nil, err
	}
	out := &diffText{room: budget}
	if err := out.fetch(r.differ, from, to); err != nil && !out.full {
		return nil, err
	}
	stats, patch, _ := strings.Cut(string(out.text), endOfStats)
	files := parseStats(strings.Split(stats, "\x00"))
	shareOut(patch[:min(len(patch), max(budget, 0))], out.full, files)
	return files, r.measureOpaque(files)
}

// newDiffer spares a report a process for each call. With no index to load, it starts at once in a large repository.
func (r *Repo) newDiffer() *server {
	return &server{command: r.git("diff-tree", "--stdin", "-r", "--find-renames", "--no-abbrev", "--ignore-submodules=none", "--raw", "--numstat", "--patch", "-z").
		with("core.bigFileThreshold="+strconv.Itoa(LargeFile), "diff.suppressBlankEmpty=false").withEnv("GIT_INDEX_FILE=" + r.Checkout.GitDir + "/wf-no-index")}
}

// parseStats reads ":<mode> <mode> <id> <id> <status>" and one or two paths for
// each file, and then "<added>\t<removed>\t<path>" for each.
func parseStats(fields []string) []FileDiff {
	var files []FileDiff
	for len(fields) > 1 && strings.HasPrefix(fields[0], ":") {
		raw := strings.Fields(fields[0][1:])
		file := FileDiff{Path: fields[1], From: parseEntry(raw[0], raw[2]), To: parseEntry(raw[1], raw[3])}
		if fields = fields[2:]; raw[4][0] == 'R' {
			file.OldPath, file.Path, fields = file.Path, fields[0], fields[1:]
		}
		files = append(files, file)
	}
	for i := 0; i < len(files) && len(fields) > 0; i++ {
		file, counts := &files[i], strings.SplitN(fields[0], "\t", 3)
		file.Opaque = counts[0] == "-"
		file.Added, _ = strconv.Atoi(counts[0])
		file.Removed, _ = strconv.Atoi(counts[1])
		if fields = fields[1:]; file.OldPath != "" {
			fields = fields[2:]
		}
	}
	return files
}

// shareOut gives each file its hunks. A file that changed its type has two patches under one title.
func shareOut(patch string, cut bool, files []FileDiff) {
	i, title, inHeader := -1, "", false
	for line := range strings.Lines(patch) {
		if strings.HasPrefix(line, "diff --git ") {
			if inHeader = true; line != title {
				i, title = i+1, line
			}
		}
		if inHeader = inHeader && line[0] != '@'; inHeader || i < 0 || i >= len(files) {
			continue
		}
		if file := &files[i]; len(file.Hunks) < fileLines {
			file.Hunks = append(file.Hunks, strings.TrimSuffix(line, "\n"))
		} else {
			file.Cut = true
		}
	}
	for i = max(i, 0); cut && i < len(files); i++ {
		files[i].Cut = files[i].Added+files[i].Removed > 0
	}
}

func (r *Repo) measureOpaque(files []FileDiff) error {
	var ids []ID
	var sizes []*int64
	for i := range files {
		if file := &files[i]; file.Opaque {
			ids, sizes = append(ids, file.From.ID, file.To.ID), append(sizes, &file.FromSize, &file.ToSize)
		}
	}
	if ids == nil {
		return nil
	}
	out, err := r.git("cat-file", "--batch-check=%(objectsize)").input(revisions(ids, nil)).line()
	for i, line := range strings.SplitN(out, "\n", len(sizes)) {
		*sizes[i], _ = strconv.ParseInt(line, 10, 64) // a side that does not exist is "missing"
	}
	return err
}

// endOfStats is the end of the last field, and the empty one before the patch.
const endOfStats = "\x00\x00"

// diffText holds the stats and the start of the patch.
type diffText struct {
	text []byte
	room int
	// patchAt is 0 until the stats have ended.
	patchAt int
	full    bool
}

// fetch fails once the text is full, which ends git. git repeats the line with
// the two trees before its answer, and echoes a line that names none.
func (d *diffText) fetch(differ *server, from, to ID) error {
	trees, end := fmt.Sprintf("%s %s\n", from, to), "end "+rand.Text()+"\n"
	return differ.ask(trees+end, func(out *bufio.Reader) error {
		if first, err := out.ReadString('\n'); first != trees {
			return cmp.Or(err, fmt.Errorf("the tree %s or %s is missing", from, to))
		}
		for {
			line, err := out.ReadSlice('\n')
			if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
				return err
			}
			d.add(line)
			var done bool
			if d.text, done = bytes.CutSuffix(d.text, []byte(end)); done {
				return nil
			}
			if d.full = d.patchAt > 0 && len(d.text)-d.patchAt > d.room; d.full {
				return errors.New("that is enough")
			}
		}
	})
}

func (d *diffText) add(p []byte) {
	from := max(len(d.text)-1, 0)
	if d.text = append(d.text, p...); d.patchAt == 0 {
		if i := bytes.Index(d.text[from:], []byte(endOfStats)); i >= 0 {
			d.patchAt = from + i + len(endOfStats)
		}
	}
}
