package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/tmaxmax/go-sse"

	"wf/agents"
)

const (
	maxTries  = 4
	firstWait = 500 * time.Millisecond
	// maxWait is the longest Retry-After that a call sits out by itself.
	maxWait = time.Minute
	// maxBody is where a stream counts as endless.
	maxBody = 64 << 20
)

// errCut is a stream that ended before the reply did.
var errCut = agents.Failf(agents.Passing, "the provider's stream ended before the answer did")

// transport sends a request to a provider, and turns a refusal into a Failure.
type transport struct{}

// Do follows no redirect, so that a key goes to the configured address alone.
func (transport) Do(req *http.Request) (*http.Response, error) {
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode == http.StatusOK {
		resp.Body = http.MaxBytesReader(nil, resp.Body, maxBody)
		return resp, nil
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 4<<10))
	failure := agents.Classify(resp.StatusCode, fmt.Sprintf("%s answered %s: %s", req.URL.Host, resp.Status, body))
	failure.RetryAfter = cmp.Or(retryAfter(resp.Header), failure.RetryAfter)
	return nil, failure
}

// post sends a request as JSON, and gives the events of the stream that answers
// it. The caller must stop at an error.
func post[E any](ctx context.Context, url string, header http.Header, request any) iter.Seq2[E, error] {
	return func(yield func(E, error) bool) {
		resp, err := send(ctx, url, header, request)
		if err != nil {
			yield(*new(E), err)
			return
		}
		defer resp.Body.Close()
		for raw, err := range sse.Read(resp.Body, &sse.ReadConfig{MaxEventSize: agents.MaxAnswer}) {
			if raw.Data == "[DONE]" {
				return
			}
			var event E
			if err == nil && raw.Data != "" {
				err = json.Unmarshal([]byte(raw.Data), &event)
			}
			if !yield(event, err) {
				return
			}
		}
	}
}

func send(ctx context.Context, url string, header http.Header, request any) (*http.Response, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = header
	return transport{}.Do(req)
}

// retryAfter reads a number of seconds, a date, or OpenAI's milliseconds.
func retryAfter(header http.Header) time.Duration {
	if ms, err := strconv.ParseUint(header.Get("Retry-After-Ms"), 10, 32); err == nil {
		return time.Duration(ms) * time.Millisecond
	}
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, 1e6) * float64(time.Second))
	}
	if date, err := http.ParseTime(value); err == nil {
		return max(time.Until(date), 0)
	}
	return 0
}

// asFailure classifies what went wrong with a request. Whatever the provider
// did not say itself is a fault of the connection or the stream.
func asFailure(err error) *agents.Failure {
	if failure, ok := errors.AsType[*agents.Failure](err); ok {
		return failure
	}
	if _, endless := errors.AsType[*http.MaxBytesError](err); endless {
		return agents.Failf(agents.Terminal, "the provider sent over %d MiB for one reply", maxBody>>20)
	}
	return agents.Failf(agents.Passing, "no reply from the provider: %s", agents.Clip(err.Error(), 500))
}

// pause waits before another try, or reports that none is worth making.
func pause(ctx context.Context, f *agents.Failure, try int) bool {
	if f.Fault != agents.Passing || try >= maxTries || f.RetryAfter > maxWait {
		return false
	}
	wait := f.RetryAfter
	if wait == 0 {
		wait = firstWait << (try - 1)
	}
	select {
	case <-time.After(wait + rand.N(wait/4+1)): // calls that failed together come back apart
		return true
	case <-ctx.Done():
		return false
	}
}
