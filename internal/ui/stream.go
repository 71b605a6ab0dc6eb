// Package ui turns a run's state into text for people. It alone knows about
// terminals and colour, and it lets no text from a script, an agent or a file
// name act on the terminal. It starts nothing and changes no run.
package ui

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"wf/journal"
)

// Stream is stdout or stderr.
type Stream struct {
	io.Writer
	// Terminal says that a person is looking, and the cursor can be moved.
	Terminal bool

	color bool
	fd    int
}

// NewStream looks at w and at the variables TERM and NO_COLOR.
func NewStream(w io.Writer, getenv func(string) string) *Stream {
	s := &Stream{Writer: w}
	if file, ok := w.(*os.File); ok {
		s.fd = int(file.Fd())
		s.Terminal = term.IsTerminal(s.fd)
	}
	s.color = s.Terminal && getenv("NO_COLOR") == "" && getenv("TERM") != "dumb"
	return s
}

// IsTerminal tells whether r is a person's keyboard.
func IsTerminal(r io.Reader) bool {
	file, ok := r.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func (s *Stream) size() (width, height int) {
	if width, height, err := term.GetSize(s.fd); s.Terminal && err == nil && width > 0 && height > 0 {
		return width, height
	}
	return 80, 24
}

// Style is a way to show text.
type Style string

// The styles.
const (
	Plain   Style = ""
	Bold    Style = "1"
	Faint   Style = "2"
	Red     Style = "31"
	Green   Style = "32"
	Yellow  Style = "33"
	Cyan    Style = "36"
	Inverse Style = "7"
)

// Paint gives text that is safe to print, in a style if the stream has colour.
func (s *Stream) Paint(style Style, text string) string {
	if text = Clean(text); !s.color || style == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

// Say prints a line.
func (s *Stream) Say(style Style, format string, args ...any) {
	fmt.Fprintln(s, s.Paint(style, fmt.Sprintf(format, args...)))
}

// JSON prints a value for programs. It also escapes the control characters that JSON would let through.
func (s *Stream) JSON(value any) error {
	var text strings.Builder
	enc := json.NewEncoder(&text)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	err := enc.Encode(value)
	out := bufio.NewWriter(s)
	for _, r := range text.String() {
		if r > '~' && steers(r) {
			fmt.Fprintf(out, `\u%04x`, r)
		} else {
			_, _ = out.WriteRune(r) // Flush reports it
		}
	}
	return cmp.Or(err, out.Flush())
}

// steers tells whether a character acts on a terminal, or on the order in which text shows.
func steers(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }

// Clean shows control characters, other than newline and tab, as symbols.
func Clean(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t':
			return r
		case r < ' ':
			return '␀' + r
		case steers(r):
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

// Fit puts text on one line of at most width columns.
func Fit(text string, width int) string {
	text = strings.ReplaceAll(strings.ReplaceAll(Clean(text), "\n", " "), "\t", " ")
	return ansi.Truncate(text, max(width, 1), "…")
}

// Cell is one field of a table.
type Cell struct {
	Text  string
	Style Style
}

// Table prints rows in aligned columns. On a terminal, the last is cut to fit.
func (s *Stream) Table(rows [][]Cell) {
	const widest = 48
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], ansi.StringWidth(Fit(cell.Text, widest)))
		}
	}
	screen, _ := s.size()
	var b strings.Builder
	for _, row := range rows {
		var line strings.Builder
		left := screen
		for i, cell := range row {
			text := Fit(cell.Text, widest)
			text += strings.Repeat(" ", widths[i]-ansi.StringWidth(text)+2)
			if i == len(row)-1 {
				if text = Fit(cell.Text, len(cell.Text)*3); s.Terminal {
					text = Fit(text, max(left, 20))
				}
			} else if widths[i] == 0 {
				continue
			}
			left -= widths[i] + 2
			line.WriteString(s.Paint(cell.Style, text))
		}
		b.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
	fmt.Fprint(s, b.String())
}

// StatusStyle is the colour of a run's or a call's status.
func StatusStyle(status journal.Status) Style {
	switch status {
	case journal.Completed:
		return Green
	case journal.Failed:
		return Red
	case journal.Running:
		return Cyan
	case journal.Queued:
		return Faint
	}
	return Yellow
}

// Count gives "1 call" or "2 calls".
func Count(n int, noun string) string {
	if n != 1 {
		if strings.HasSuffix(noun, "ch") {
			noun += "e"
		}
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// Elapsed gives the time from start to end, or to now if there is no end yet.
func Elapsed(start, end time.Time) string {
	if start.IsZero() {
		return ""
	}
	if end.IsZero() {
		end = time.Now()
	}
	switch d := end.Sub(start); {
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < time.Minute:
		return d.Round(100 * time.Millisecond).String()
	default:
		return d.Round(time.Second).String()
	}
}

// Cost gives dollars, or says that they are not known.
func Cost(u journal.Usage) string {
	if u.CostUSD == nil {
		return "cost unknown"
	}
	return fmt.Sprintf("$%.2f", *u.CostUSD)
}

// Tokens gives the tokens in and out, briefly.
func Tokens(u journal.Usage) string {
	short := func(n int) string { return strings.ReplaceAll(humanize.SIWithDigits(float64(n), 1, ""), " ", "") }
	return short(u.InputTokens) + " in, " + short(u.OutputTokens) + " out"
}

// Spending is empty if no agent reported anything.
func Spending(u journal.Usage) string {
	cost := Cost(u)
	switch {
	case u.InputTokens+u.OutputTokens > 0:
		return fmt.Sprintf("%d tokens in, %d out, %s", u.InputTokens, u.OutputTokens, cost)
	case u.CostUSD != nil && *u.CostUSD > 0:
		return cost
	}
	return ""
}

// Join leaves empty parts out.
func Join(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, " · ")
}
