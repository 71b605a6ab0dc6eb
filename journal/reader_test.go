package journal

import (
	"bytes"
	"encoding/json"
	"os"
	"reflect"
	"testing"
)

// One library writes records and another reads them. No line crashes the reader,
// and it takes what the writer can write for what the writer's own library would.
func FuzzRecord(f *testing.F) {
	stored, err := os.ReadFile("../testdata/runs/v1/augme6/journal.jsonl")
	if err != nil {
		f.Fatal(err)
	}
	for line := range bytes.Lines(stored) {
		f.Add(line)
	}
	f.Add([]byte(`{"message":"\ud83d\ude00 \ud83d <\u2028\u0000","value":[null,1e400,"\udc00"],"usage":{"costUSD":1e-9},"seed":"18446744073709551615"}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		_, _ = NewReader("").fold(line)
		var record, want Record
		if json.Unmarshal(line, &record) != nil {
			return
		}
		written, err := json.Marshal(record)
		if err != nil || json.Unmarshal(written, &want) != nil {
			return
		}
		if got, err := decode(written); err != nil || !reflect.DeepEqual(got, &want) {
			t.Errorf("%s\nis read as %+v, %v\nand not as %+v", written, got, err, want)
		}
	})
}
