package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sourcegraph/conc"
)

func middle[T time.Duration | float64](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

// BenchmarkWatched sets a run that is followed through wf serve, a traced run and a
// run through the Go API beside wf run.
func BenchmarkWatched(b *testing.B) {
	const calls, rounds = 500, 15
	p := sourceTree(b, 1)
	p.warmUp()
	host, c, s := buildOutside(b, "examples/embed"), newCollector(b, nil), p.serve(b)
	script := p.script(fanOut(calls, writeOne))
	ways := []way{
		{"run", func() { p.sh("wf run " + script) }},
		{"served", func() {
			ctx, cancel := context.WithCancel(b.Context())
			earlier, _, _ := strings.Cut(s.get(200, "/api/runs?limit=1"), ",")
			var watchers conc.WaitGroup
			watchers.Go(func() { p.sh("wf run " + script); cancel() })
			for strings.HasPrefix(s.get(200, "/api/runs?limit=1"), earlier) {
				time.Sleep(50 * time.Millisecond)
			}
			watchers.Go(func() { s.refreshPage(ctx) })
			if events := strings.Count(s.get(200, "/api/runs/last/events"), `"step.completed"`); events != calls {
				b.Fatalf("the stream had %d calls", events)
			}
			watchers.Wait()
		}},
		{"traced", func() {
			p.sh(strings.Join(c.env(), " ") + " wf run " + script)
			if got, _ := c.take(); len(got) != calls+1 {
				b.Fatalf("%d spans came", len(got))
			}
		}},
		{"go", func() { wantText(b, p.sh(host+" "+script+" | tail -1"), " completed ") }},
	}
	compareWays(b, rounds, func(way) {
		p.sh("git for-each-ref --format='delete %(refname)' refs/heads/wf | git update-ref --stdin; git pack-refs --all; command -p sync -f .")
	}, ways...)
	s.stop()
	b.ReportMetric((s.cmd.ProcessState.UserTime()+s.cmd.ProcessState.SystemTime()).Seconds()/float64(rounds*b.N), "server-cpu-s")
	b.ReportMetric(0, "ns/op")
}

// refreshPage asks for the latest run's view at the pace of the live page.
func (s *served) refreshPage(ctx context.Context) {
	for ctx.Err() == nil {
		start := time.Now()
		if response, err := http.DefaultClient.Do(s.request("/view/runs/last").WithContext(ctx)); err == nil {
			_, _ = io.Copy(io.Discard, response.Body)
			response.Body.Close()
		}
		select {
		case <-ctx.Done():
		case <-time.After(max(500*time.Millisecond, 20*time.Since(start))):
		}
	}
}

// BenchmarkServe times requests with 1,000 stored runs, one of which has 5,000 calls.
func BenchmarkServe(b *testing.B) {
	p := newProject(b, b.TempDir(), plainBinDir)
	p.sh("git commit -q --allow-empty -m start")
	small := p.wf("run", p.script(fanOut(20, writeOne))).Run
	p.sh(fmt.Sprintf("cd .git/wf/runs; for i in $(seq 998); do mkdir copy$i-; sed s/%s/copy$i-/g %[1]s/journal.jsonl >copy$i-/journal.jsonl; done", small))
	large := p.wf("run", p.script(fanOut(5000, writeOne))).Run
	for _, path := range []string{
		"/api/runs", "/api/runs?limit=1000", "/view/", "/api/runs/RUN", "/api/runs/RUN/calls/4000", "/api/runs/RUN/events", "/view/runs/RUN", "/view/runs/RUN/parts/4000",
	} {
		b.Run(strings.ReplaceAll(path[1:], "/", "-"), func(b *testing.B) {
			for b.Loop() {
				s := p.serve(b)
				var times []time.Duration
				for range 10 {
					start := time.Now()
					s.get(200, strings.Replace(path, "RUN", large, 1))
					times = append(times, time.Since(start))
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(times[0].Seconds()*1000, "first-ms")
				b.ReportMetric(middle(times[1:]).Seconds()*1000, "later-ms")
			}
		})
	}
}
