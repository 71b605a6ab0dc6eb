package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"wf/internal/git"
	"wf/internal/serve/door"
	"wf/journal"
	"wf/runner"
	"wf/worktree"
)

// pageSize leaves room for the line that says how to read on.
const pageSize = door.MaxResult - 200

type pageArgument struct {
	Offset int `json:"offset,omitempty" jsonschema:"The byte to start from, as the page before gave it."`
}

// page keeps one page of what is written to it, and then fails, which ends the writer.
type page struct {
	offset, seen int
	text         []byte
}

var errPageFull = errors.New("the page is full")

func (p *page) Write(data []byte) (int, error) {
	wanted := data[min(max(p.offset-p.seen, 0), len(data)):]
	p.seen, p.text = p.seen+len(data), append(p.text, wanted[:min(len(wanted), pageSize+1-len(p.text))]...)
	if p.full() {
		return len(data), errPageFull
	}
	return len(data), nil
}

func (p *page) full() bool { return len(p.text) > pageSize }

// paged gives a page of what write writes, or empty if that is nothing.
func paged(a pageArgument, empty string, write func(io.Writer) error) (*sdk.CallToolResult, error) {
	if a.Offset < 0 {
		return nil, fmt.Errorf("offset must not be negative, and is %d", a.Offset)
	}
	p := &page{offset: a.Offset}
	switch err := write(p); {
	case p.full():
		end := pageSize
		for end > pageSize-utf8.UTFMax && !utf8.RuneStart(p.text[end]) {
			end--
		}
		return textResult(fmt.Sprintf("%s\n[There is more. Read on with offset %d.]", readable(p.text[:end]), a.Offset+end), false), nil
	case err != nil:
		return nil, err
	case p.seen == 0:
		return textResult(empty, false), nil
	case len(p.text) == 0:
		return nil, fmt.Errorf("offset %d is past the end, at %d", a.Offset, p.seen)
	}
	return textResult(readable(p.text), false), nil
}

// readable keeps bytes that are no UTF-8 from growing on their way into JSON.
func readable(text []byte) string { return strings.ToValidUTF8(string(text), "?") }

type outputArguments struct {
	runArgument
	Call string `json:"call,omitempty" jsonschema:"The number or label of a call, for its answer in place of the run's output."`
	pageArgument
}

func (s *Server) output(_ context.Context, _ *sdk.CallToolRequest, a outputArguments) (*sdk.CallToolResult, error) {
	return s.with(a.runArgument, func(_ *runner.Workspace, state *journal.State) (*sdk.CallToolResult, error) {
		value, whose, status := state.Output, "run "+state.Run, state.Status
		if a.Call != "" {
			c, err := state.FindCall(a.Call)
			if err != nil {
				return nil, err
			}
			value, whose, status = c.Value, c.Name(), c.Status
		}
		return paged(a.pageArgument, fmt.Sprintf("There is no output of %s, which is %s.", whose, status), func(w io.Writer) error {
			data, err := state.Dir.Read(value)
			if err == nil {
				_, err = io.WriteString(w, runner.Text(data))
			}
			return err
		})
	})
}

type diffArguments struct {
	selection
	Stat bool `json:"stat,omitempty" jsonschema:"Show only how much each file changed."`
	pageArgument
}

func (s *Server) diff(_ context.Context, _ *sdk.CallToolRequest, a diffArguments) (*sdk.CallToolResult, error) {
	return s.with(a.runArgument, func(ws *runner.Workspace, state *journal.State) (*sdk.CallToolResult, error) {
		rv, err := ws.Review(state)
		if err != nil {
			return nil, err
		}
		works, err := rv.Changes(a.Calls, a.All)
		if err != nil {
			return nil, err
		}
		return paged(a.pageArgument, fmt.Sprintf("No changes to show in run %s, which is %s.", state.Run, state.Status), func(w io.Writer) error {
			for _, work := range slices.DeleteFunc(works, worktree.Work.Empty) {
				fmt.Fprintf(w, "# %s\n", work.Name)
				if _, err := rv.WritePatch(w, work, git.PatchOptions{Stat: a.Stat}); err != nil {
					return err
				}
			}
			return nil
		})
	})
}
