package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/sourcegraph/conc"

	"wf/agents"
	"wf/internal/serve/door"
	"wf/internal/ui"
	"wf/journal"
	"wf/runner"
)

// session is a conversation in one checkout.
type session struct {
	id   sdk.SessionId
	host door.Host
	line *door.Line
	conn *sdk.AgentSideConnection

	// turning is held during a turn. A new prompt cancels the one before, and waits for its run to stop.
	turning sync.Mutex
	turns   int
	lastRun string
}

// update goes out after a cancellation too, as the protocol asks.
func (s *session) update(u sdk.SessionUpdate) {
	// The line notices an editor that is gone.
	_ = s.conn.SessionUpdate(context.Background(), sdk.SessionNotification{SessionId: s.id, Update: u})
}

// say sends a paragraph of Markdown.
func (s *session) say(text string) {
	if text != "" {
		s.update(sdk.UpdateAgentMessageText(text + "\n\n"))
	}
}

// show sends text that must not be read as Markdown.
func (s *session) show(text string) { s.say(verbatim(text)) }

func verbatim(text string) string { return runner.Fenced("", agents.Clip(text, door.MaxResult)) }

func (s *session) announce(commands []sdk.AvailableCommand) {
	s.update(sdk.SessionUpdate{AvailableCommandsUpdate: &sdk.SessionAvailableCommandsUpdate{AvailableCommands: commands}})
}

// turn answers a prompt. What the user got wrong is part of the conversation, not a protocol error.
func (s *session) turn(ctx context.Context, text string) {
	s.turning.Lock()
	defer s.turning.Unlock()
	if ctx.Err() != nil {
		return
	}
	s.turns++
	if err := s.obey(ctx, text); err != nil && !errors.Is(err, door.ErrGone) {
		s.show("wf: " + err.Error())
	}
}

func (s *session) obey(ctx context.Context, text string) error {
	name, rest, ok := splitCommand(text)
	if !ok {
		return s.help()
	}
	if name != resumeCommand && name != mergeCommand {
		order, err := orderFor(name, rest)
		if err != nil {
			return err
		}
		return s.run(ctx, order)
	}
	run := cmp.Or(rest, s.lastRun)
	if run == "" {
		return fmt.Errorf("this session has had no run yet; name one, as in /%s last", name)
	}
	if name == resumeCommand {
		return s.run(ctx, door.Order{Resume: run})
	}
	lines, _, err := s.host.Land(ctx, run, runner.Selection{})
	if err == nil {
		s.show(strings.Join(lines, "\n"))
	}
	return err
}

// help also brings the editor's list of commands up to date.
func (s *session) help() error {
	commands, err := s.commands()
	if err != nil {
		return err
	}
	s.announce(commands)
	var rows [][]ui.Cell
	for _, c := range commands {
		rows = append(rows, []ui.Cell{{Text: "/" + c.Name}, {Text: c.Description}})
	}
	s.say("wf runs saved workflows. Start your message with one of these:")
	s.show(printed(func(out *ui.Stream) { out.Table(rows) }))
	return nil
}

// printed gives what the command line would show.
func printed(show func(*ui.Stream)) string {
	var text strings.Builder
	show(ui.NewStream(&text, nil))
	return strings.TrimSuffix(text.String(), "\n")
}

func (s *session) run(ctx context.Context, order door.Order) error {
	run, err := s.start(order)
	if err != nil {
		return err
	}
	var asking conc.WaitGroup
	defer asking.Wait()
	defer run.Leave()
	s.lastRun = run.Dir().ID()
	ws, err := s.host.Open()
	if err != nil {
		return fmt.Errorf("run %s goes on unseen: %w", s.lastRun, err)
	}
	defer ws.Close()
	v := &view{session: s, ws: ws, shown: map[int]bool{}}
	for {
		state, question, err := run.Follow(ctx, s.line, door.View{Record: v.record, Flush: v.flush})
		if err != nil {
			return err
		}
		if question == nil {
			asking.Wait()
			return s.conclude(state)
		}
		asking.Go(func() { s.ask(question) })
	}
}

func (s *session) conclude(state *journal.State) error {
	output, err := state.Dir.Read(state.Output)
	// Words are the workflow's answer, and Markdown as any agent's are. Data is not.
	if text := runner.Summary(output); json.Valid([]byte(text)) {
		s.show(text)
	} else {
		s.say(agents.Clip(text, diffBudget))
	}
	s.show(printed(func(out *ui.Stream) { out.Summary(state) }))
	return err
}

// toolCallID is unique in the session, although a resume repeats the numbers of calls.
func (s *session) toolCallID(kind string, n int) sdk.ToolCallId {
	return sdk.ToolCallId(fmt.Sprintf("%d-%s-%d", s.turns, kind, n))
}

// ask offers no "always", because each approval is a question of its own.
func (s *session) ask(q *door.Question) {
	const approve, reject = "approve", "reject"
	id, title := s.toolCallID("approval", q.ID), ui.FirstLine(q.Text)
	content := []sdk.ToolCallContent{sdk.ToolContent(sdk.TextBlock(verbatim(ui.Clean(q.Text))))}
	s.update(sdk.StartToolCall(id, title, sdk.WithStartKind(sdk.ToolKindOther), sdk.WithStartStatus(sdk.ToolCallStatusPending), sdk.WithStartContent(content)))
	response, err := s.conn.RequestPermission(q.Context, sdk.RequestPermissionRequest{
		SessionId: s.id,
		ToolCall:  sdk.ToolCallUpdate{ToolCallId: id, Title: sdk.PatchSet(title), Content: sdk.PatchSet(content)},
		Options: []sdk.PermissionOption{
			{OptionId: approve, Name: "Approve", Kind: sdk.PermissionOptionKindAllowOnce},
			{OptionId: reject, Name: "Reject", Kind: sdk.PermissionOptionKindRejectOnce},
		},
	})
	reply, status, word := door.Unanswered, sdk.ToolCallStatusFailed, "Not answered here: "
	switch chosen := response.Outcome.Selected; {
	case err != nil || chosen == nil:
	case chosen.OptionId == approve:
		reply, status, word = door.Yes, sdk.ToolCallStatusCompleted, "Approved: "
	case chosen.OptionId == reject:
		reply, word = door.No, "Rejected: "
	}
	s.update(sdk.UpdateToolCall(id, sdk.WithUpdateStatus(status), sdk.WithUpdateTitle(word+title)))
	q.Answer(reply)
}
