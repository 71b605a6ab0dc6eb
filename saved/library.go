// Package saved finds, parses and validates what users write for wf: workflows,
// agent definitions and config. It runs none of it, reads no environment
// variables, and knows nothing of git or of runs.
package saved

import (
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/sourcegraph/conc/iter"
)

// Library finds workflows, agent definitions and config. A place whose field
// is empty is not searched. It is safe for concurrent use and must not be copied.
type Library struct {
	Root       string // the checkout
	Home       string
	ConfigHome string // $XDG_CONFIG_HOME, or else ~/.config
	Builtin    fs.FS  // rooted at the built-in .workflows folder
	// Only, unless it is nil, names the workflows that a request or another workflow may start.
	Only []string

	agents sync.Map // lower-case name → *Agent
}

// shelf is a pair of folders in which names are looked up.
type shelf struct {
	origin            string
	workflows, agents file
}

// shelves lists the places to search, the strongest first.
func (l *Library) shelves() []shelf {
	var shelves []shelf
	add := func(origin, base, workflows, agents string) {
		if base != "" {
			shelves = append(shelves, shelf{origin, l.disk(base, workflows), l.disk(base, agents)})
		}
	}
	add(OriginRepo, l.Root, ".workflows", ".workflows/agents")
	add(OriginRepo, l.Root, ".claude/workflows", ".claude/agents")
	add(OriginUser, l.ConfigHome, "wf/workflows", "wf/agents")
	add(OriginUser, l.Home, ".claude/workflows", ".claude/agents")
	if l.Builtin != nil {
		top := file{builtin: l.Builtin, path: "."}
		shelves = append(shelves, shelf{OriginBuiltin, top, top.join("agents")})
	}
	return shelves
}

func (l *Library) disk(elem ...string) file {
	name := filepath.Join(elem...)
	if abs, err := filepath.Abs(name); err == nil {
		name = abs
	}
	return file{path: name, root: l.Root}
}

// scripts lists the workflow files on a shelf.
func (s shelf) scripts() ([]file, error) {
	entries, err := s.workflows.entries()
	var files []file
	for _, entry := range entries {
		if name := entry.Name(); !entry.IsDir() && isWorkflow(name) && !isSupport(name) {
			files = append(files, s.workflows.join(name))
		}
	}
	return files, err
}

var scriptExtensions = []string{".js", ".mjs", ".ts"}

func isScript(name string) bool { return slices.Contains(scriptExtensions, path.Ext(name)) }

func isYAML(name string) bool {
	return strings.EqualFold(path.Ext(name), ".yaml") || strings.EqualFold(path.Ext(name), ".yml")
}

func isWorkflow(name string) bool { return isScript(name) || isYAML(name) }

// isSupport tells the files that stand among workflows and are none.
func isSupport(name string) bool {
	return strings.HasSuffix(name, ".d.ts") || name == "config.yaml" || name == "config.yml"
}

// Child finds what a workflow names as its child. A path starts at the checkout.
func (l *Library) Child(nameOrPath string) (*Workflow, error) {
	if l.Only != nil {
		if err := l.CheckOffer(nameOrPath); err != nil {
			return nil, err
		}
	}
	return l.Find(l.Rooted(nameOrPath))
}

// Rooted makes a relative path start at the checkout, and leaves a name as it is.
func (l *Library) Rooted(nameOrPath string) string {
	if isPath(nameOrPath) && !filepath.IsAbs(nameOrPath) {
		return filepath.Join(l.Root, nameOrPath)
	}
	return nameOrPath
}

func isPath(name string) bool { return strings.Contains(name, "/") || isWorkflow(name) }

// Find gives the workflow with that file name or meta.name. Anything with a
// slash or a workflow's extension is a path, and is opened as given; after
// "built-in:" it is one among the built-ins. The error is a *NotFoundError or an *Error.
func (l *Library) Find(nameOrPath string) (*Workflow, error) {
	if name, ok := strings.CutPrefix(nameOrPath, OriginBuiltin+":"); ok && l.Builtin != nil {
		return l.load(file{builtin: l.Builtin, path: name}, OriginBuiltin)
	}
	if isPath(nameOrPath) {
		f := l.disk(nameOrPath)
		if !f.exists() {
			return nil, &NotFoundError{Kind: "workflow file", Name: nameOrPath}
		}
		return l.load(f, OriginFile)
	}

	var known []string
	for _, s := range l.shelves() {
		files, err := s.scripts()
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(files, func(f file) bool { return f.stem() == nameOrPath }); i >= 0 {
			return l.load(files[i], s.origin)
		}
		for _, f := range files {
			known = append(known, f.stem())
			if w, err := l.load(f, s.origin); err == nil {
				if w.Name == nameOrPath {
					return w, nil
				}
				known = append(known, w.Name)
			}
		}
	}
	return nil, &NotFoundError{Kind: "workflow", Name: nameOrPath, Suggestion: Suggest(nameOrPath, known)}
}

// Listed is one row of List.
type Listed struct {
	Name        string
	Description string
	Origin      string
	Path        string    // absolute, or "" for a built-in
	Shadows     []string  // the files of the same name that this one hides
	Workflow    *Workflow // nil if Err is set
	Err         error     // why the file or its meta cannot be read
}

// List gives every workflow that Find can reach by name, in order of name. It
// reads each file's meta and no more.
func (l *Library) List() ([]Listed, error) {
	var rows []Listed
	owner := map[string]int{} // name → index of the row that Find gives for it
	for _, s := range l.shelves() {
		files, err := s.scripts()
		if err != nil {
			return nil, err
		}
		first := len(rows)
		rows = append(rows, iter.Map(files, func(f *file) Listed { return l.describe(*f, s.origin) })...)
		// On one shelf a file name wins over a meta.name, so it is claimed first.
		for i, f := range files {
			claim(owner, f.stem(), first+i)
		}
		for i, f := range files {
			row := &rows[first+i]
			if winner := claim(owner, row.Name, first+i); winner != first+i {
				rows[winner].Shadows = append(rows[winner].Shadows, f.String())
				row.Name = f.stem()
			}
		}
	}

	var reachable []Listed
	for i, row := range rows {
		if owner[row.Name] == i {
			reachable = append(reachable, row)
		}
	}
	slices.SortFunc(reachable, func(a, b Listed) int { return strings.Compare(a.Name, b.Name) })
	return reachable, nil
}

// claim gives name to row unless it is taken, and says who has it.
func claim(owner map[string]int, name string, row int) int {
	if _, taken := owner[name]; !taken {
		owner[name] = row
	}
	return owner[name]
}

func (l *Library) describe(f file, origin string) Listed {
	row := Listed{Name: f.stem(), Origin: origin, Path: f.diskPath()}
	if row.Workflow, row.Err = l.load(f, origin); row.Err == nil {
		row.Name, row.Description = row.Workflow.Name, row.Workflow.Meta.Description
	}
	return row
}
