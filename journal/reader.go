package journal

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/segmentio/encoding/json" // quicker than the standard one, which writes the records
)

// Reader folds a journal, and can go on as it grows.
type Reader struct {
	State *State

	offset int64 // the end of the last whole record
	seq    int
}

// NewReader starts at the top of a run's journal.
func NewReader(dir Dir) *Reader { return &Reader{State: NewState(dir)} }

// Seq gives the number of the last record read.
func (r *Reader) Seq() int { return r.seq }

// Load folds a whole journal.
func Load(dir Dir) (*State, error) {
	r := NewReader(dir)
	if err := r.Read(nil); err != nil {
		return nil, err
	}
	if r.State.Attempts == 0 {
		return nil, fmt.Errorf("run %s ended before it recorded its start; run the workflow again", dir.ID())
	}
	return r.State, nil
}

// WorkflowOf names a run's workflow from its first record alone, or gives "".
func WorkflowOf(dir Dir) string {
	file, err := os.Open(dir.Journal())
	if err != nil {
		return ""
	}
	defer file.Close()
	var first Attempt
	_ = json.NewDecoder(file).Decode(&first)
	return first.Workflow
}

// Read folds the records that are new since the last Read, and shows each to
// observe. A last line without its newline is still being written, or was cut
// by a crash, and does not count.
func (r *Reader) Read(observe Observer) error {
	path := r.State.Dir.Journal()
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Seek(r.offset, io.SeekStart); err != nil {
		return err
	}
	for lines := bufio.NewReaderSize(file, 256<<10); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		record, err := r.fold(line)
		if err != nil {
			return fmt.Errorf("%s:%d: %w", path, r.seq+1, err)
		}
		r.offset, r.seq = r.offset+int64(len(line)), record.Seq
		if observe != nil {
			observe(record, line, r.State)
		}
	}
}

// Observer sees each record, its line in the journal, and the state after it.
// It must keep none of them: the state goes on changing.
type Observer func(record *Record, line []byte, state *State)

func decode(line []byte) (*Record, error) {
	record := new(Record)
	return record, json.Unmarshal(line, record)
}

func (r *Reader) fold(line []byte) (*Record, error) {
	record, err := decode(line)
	switch {
	case record.Version > Version:
		return nil, fmt.Errorf("the journal has format version %d, and this wf reads up to %d; upgrade wf", record.Version, Version)
	case err != nil:
	case record.Seq != r.seq+1:
		err = fmt.Errorf("record %d stands where %d should", record.Seq, r.seq+1)
	default:
		err = r.State.Apply(record)
	}
	if err != nil {
		return nil, fmt.Errorf("the journal is damaged (%w); wf has changed nothing, and the run's branches still hold its work", err)
	}
	return record, nil
}
