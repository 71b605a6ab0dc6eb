package modeltest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
)

// move is a Reply in terms of the tools that one agent offers.
type move struct {
	id    string // unique on the server
	text  string
	use   *ToolUse
	input int // in tokens
}

// The programs' shell and write tools, and the argument that takes the command or path.
var (
	shellTools = map[string]string{"Bash": "command", "bash": "command", "run_shell_command": "command", "shell_command": "command", "exec_command": "cmd"}
	writeTools = map[string]string{"Write": "file_path", "write_file": "file_path", "write": "filePath"}
)

func (r Reply) move(id string, offered []string) move {
	m := move{id: id, text: r.Say, use: r.Use, input: cmp.Or(r.Input, InputTokens)}
	use := func(tools map[string]string, argument string, input map[string]string) bool {
		for _, name := range offered {
			if key, ok := tools[name]; ok {
				input[key] = argument
				m.use = &ToolUse{Name: name, Input: marshal(input)}
				return true
			}
		}
		return false
	}
	command := r.Run
	if f := r.Write; f != nil && !use(writeTools, f.Path, map[string]string{"content": f.Content}) {
		command = fmt.Sprintf("mkdir -p %s && printf %%s %s >%s", quote(path.Dir(f.Path)), quote(f.Content), quote(f.Path))
	}
	if command != "" && !use(shellTools, command, map[string]string{}) {
		// A model may well call a tool that it was not offered.
		m.use = &ToolUse{Name: "Bash", Input: marshal(map[string]string{"command": command})}
	}
	if r.Output != nil && slices.Contains(offered, "StructuredOutput") {
		m.use = &ToolUse{Name: "StructuredOutput", Input: marshal(r.Output)}
	} else if r.Output != nil {
		m.text = string(marshal(r.Output))
	}
	return m
}

func quote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

// object is a JSON object on its way out.
type object = map[string]any

func marshal(v any) json.RawMessage {
	data, err := json.Marshal(v)
	if err != nil {
		panic(fmt.Sprintf("modeltest: the script gave a reply that is not JSON: %v", err))
	}
	return data
}

// halves splits a text in two, so that clients must join what is streamed.
func halves(s string) []string {
	runes := []rune(s)
	return []string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}
}
