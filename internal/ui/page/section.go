package page

import (
	"errors"
	"io"
	"slices"
	"unicode/utf8"

	"wf/internal/git"
	"wf/internal/ui"
	"wf/journal"
	"wf/runner"
)

// section is the result, a branch() body or a call.
type section struct {
	Anchor, Title, Branch, Facts string
	Standing                     ui.Cell
	Findings, Answer             []ui.Cell
	Prompt                       string
	Comments                     []string
	Files                        []file
	Artifacts                    []artifact
	Added, Removed               int
	// Unshown lists the files of a diff for which there was no room.
	Unshown []string
	Open    bool
	// A live page fetches the rest by Key when the section is opened, and again when Version changes.
	Key, Version string
}

type file struct {
	Title, Note    string
	Added, Removed int
	Lines          []ui.Cell
}

type artifact struct {
	Path, Size, Text string
	// Image is a data URL.
	Image string
}

// heading is what a closed section shows.
func heading(rv *runner.Review, it *runner.Item) *section {
	s := &section{
		Key: it.Key, Anchor: "call-" + it.Key, Title: ui.Title(it), Branch: string(it.Branch), Standing: ui.Standing(rv, it, it.Verdicts),
		Open: it.Key == journal.ResultKey,
	}
	if c := it.Call; c != nil {
		s.Facts = ui.Join(c.Phase, c.Model, ui.Elapsed(c.Started, c.Ended), ui.Spending(ui.Consumed(rv, it)))
	}
	return s
}

func newSection(rv *runner.Review, it *runner.Item, room *budget) (*section, error) {
	dir := rv.State.Dir
	s := heading(rv, it)
	s.Findings = ui.Findings(rv, it, nil)
	if c := it.Call; c != nil {
		s.Comments = c.Comments
		s.Prompt = room.text(runner.Prompt(dir, c))
		for _, c := range slices.Concat([]*journal.Call{c}, rv.FollowUps(it)) {
			value, err := dir.Read(c.Value)
			if err != nil {
				return nil, err
			}
			for _, part := range ui.Answer(c, value) {
				s.Answer = append(s.Answer, ui.Cell{Text: room.text(part.Text), Style: part.Style})
			}
			for _, path := range c.Artifacts {
				s.Artifacts = append(s.Artifacts, readArtifact(rv, c.ID, path, room))
			}
		}
	}
	if len(it.Files) == 0 {
		return s, nil
	}
	if room.diffs--; room.diffs < 0 || room.bytes <= 0 {
		s.Unshown = it.Files
		return s, nil
	}
	diffs, err := rv.Diff(it, min(room.bytes, 8*room.each))
	for i, d := range diffs {
		if s.Added, s.Removed = s.Added+d.Added, s.Removed+d.Removed; i >= filesShown {
			s.Unshown = append(s.Unshown, d.Path)
			continue
		}
		s.Files = append(s.Files, newFile(d, room))
	}
	return s, err
}

const filesShown = 300

func newFile(d git.FileDiff, room *budget) file {
	f := file{ui.FileTitle(d), ui.FileNote(d), d.Added, d.Removed, ui.Hunks(d)}
	for _, line := range f.Lines {
		const markup = 24
		room.bytes -= len(line.Text) + markup
	}
	return f
}

func readArtifact(rv *runner.Review, call int, path string, room *budget) artifact {
	a := artifact{Path: path, Size: "removed"}
	file, size, err := rv.State.Dir.OpenArtifact(call, path)
	if errors.Is(err, journal.ErrNotRegular) {
		a.Size = "a link"
	}
	if err != nil {
		return a
	}
	defer file.Close()
	if a.Size = ui.Bytes(size); size > int64(min(room.bytes, 16*room.each)) {
		return a
	}
	data, _ := io.ReadAll(file)
	if a.Image = imageURL(data); a.Image == "" && utf8.Valid(data) && !slices.Contains(data, 0) {
		a.Text = room.text(string(rv.RedactFile(data)))
	}
	room.bytes -= len(a.Image)
	return a
}
