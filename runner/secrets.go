package runner

import (
	"bytes"
	"io"
	"slices"
)

// secrets are the keys to keep out of what wf stores or shows, the longest first.
type secrets [][]byte

const (
	// shortestSecret keeps a placeholder such as "none" from being blanked out everywhere.
	shortestSecret = 8
	// shortestKey is longer than what people set as the key of a local server, and
	// may well write in a file. Providers' keys are longer still.
	shortestKey = 20
)

// redact blanks them out.
func (s secrets) redact(data []byte) []byte {
	for _, secret := range s {
		if bytes.Contains(data, secret) {
			data = bytes.ReplaceAll(data, secret, []byte("[redacted]"))
		}
	}
	return data
}

func (s secrets) foundIn(data []byte) bool {
	return slices.ContainsFunc(s, func(secret []byte) bool { return bytes.Contains(data, secret) })
}

// inFiles gives those that count as a leak in a file.
func (s secrets) inFiles() secrets {
	return slices.DeleteFunc(slices.Clone(s), func(secret []byte) bool { return len(secret) < shortestKey })
}

// RedactFile blanks out the provider keys in a file's content, to show it.
func (ws *Workspace) RedactFile(data []byte) []byte { return ws.fileKeys().redact(data) }

func (ws *Workspace) findFileKeys() secrets {
	m, err := ws.Machine()
	if err != nil {
		return nil // with such a config, nothing can be run or reviewed either
	}
	return m.inFiles()
}

// wholeLines holds back an unfinished line, so that no key is split and slips through.
type wholeLines struct{ rest []byte }

// add gives the lines that p completes.
func (l *wholeLines) add(p []byte) (lines []byte) {
	end := bytes.LastIndexByte(p, '\n') + 1
	if end > 0 {
		lines, l.rest = slices.Concat(l.rest, p[:end]), nil
	}
	l.rest = append(l.rest, p[end:]...)
	return lines
}

// censor redacts what passes through it.
type censor struct {
	out   io.Writer
	keys  secrets
	lines wholeLines
	found bool
}

func (c *censor) Write(p []byte) (int, error) { return len(p), c.pass(c.lines.add(p)) }

func (c *censor) flush() error { return c.pass(c.lines.rest) }

func (c *censor) pass(lines []byte) error {
	c.found = c.found || c.keys.foundIn(lines)
	_, err := c.out.Write(c.keys.redact(lines))
	return err
}
