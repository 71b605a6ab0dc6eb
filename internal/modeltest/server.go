package modeltest

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Model is the one model that the server lists. It answers to any name.
const Model = "scripted"

// Server is a scripted model provider on loopback.
type Server struct {
	URL string

	script Script
	http   *httptest.Server
	closed chan struct{}

	mu       sync.Mutex
	requests []Request
	served   int
	forgets  bool
}

// format is one provider's wire format.
type format interface {
	parse(r *http.Request, req *Request) error
	// stream gives a reply's events. A cut stream lacks the closing ones.
	stream(m move) (body, closing []event)
	refusal(status int, message string) object
	spentQuota() object
}

// event is one server-sent event.
type event struct {
	name string
	data any
}

// Start starts a server. The caller must close it.
func Start(script Script) *Server {
	s := &Server{script: script, closed: make(chan struct{})}
	s.http = httptest.NewServer(http.HandlerFunc(s.route))
	s.URL = s.http.URL
	return s
}

// Close stops the server, and with it any reply that hangs.
func (s *Server) Close() {
	close(s.closed)
	s.http.Close()
}

// Requests gives what the script has been asked so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Forget stops the server from keeping requests, for measurements of memory.
func (s *Server) Forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.forgets = true
}

func (s *Server) route(w http.ResponseWriter, r *http.Request) {
	provider, thinks := thinkers[strings.TrimSuffix(r.URL.Path, "/chat/completions")]
	switch path := r.URL.Path; {
	case thinks:
		s.serve(w, r, provider)
	case path == "/v1/messages":
		s.serve(w, r, anthropic{})
	case path == "/v1/chat/completions":
		s.serve(w, r, chat{})
	case path == "/v1/responses":
		s.serve(w, r, responses{})
	case strings.HasSuffix(path, ":streamGenerateContent"):
		s.serve(w, r, gemini{})
	case path == "/v1/models":
		writeJSON(w, http.StatusOK, object{"data": []object{{"id": Model}}})
	default:
		http.NotFound(w, r)
	}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request, f format) {
	body, err := io.ReadAll(r.Body)
	req := Request{Header: r.Header, Body: body}
	if err == nil {
		err = f.parse(r, &req)
	}
	if err != nil {
		writeJSON(w, http.StatusBadRequest, f.refusal(http.StatusBadRequest, err.Error()))
		return
	}
	s.mu.Lock()
	if s.served++; !s.forgets {
		s.requests = append(s.requests, req)
	}
	id := strconv.Itoa(s.served)
	s.mu.Unlock()

	switch reply := s.script(req); {
	case reply.Hang:
		select {
		case <-r.Context().Done():
		case <-s.closed:
		}
	case reply.Status != 0:
		refuse(w, f, reply)
	default:
		events, closing := f.stream(reply.move(id, req.Tools))
		if !reply.Cut {
			events = append(events, closing...)
		}
		writeEvents(w, events)
	}
}

func refuse(w http.ResponseWriter, f format, reply Reply) {
	if reply.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(reply.RetryAfter))
	} else {
		w.Header().Set("Retry-After-Ms", "1") // so that a program's own retries take no time
	}
	body := f.refusal(reply.Status, cmp.Or(reply.Say, "scripted refusal"))
	if reply.Quota {
		body = f.spentQuota()
	}
	writeJSON(w, reply.Status, body)
}

func writeJSON(w http.ResponseWriter, status int, v any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(marshal(v))
}

func writeEvents(w http.ResponseWriter, events []event) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, e := range events {
		if e.name != "" {
			fmt.Fprintf(w, "event: %s\n", e.name)
		}
		data, literal := e.data.(string)
		if !literal {
			data = string(marshal(e.data))
		}
		fmt.Fprintf(w, "data: %s\n\n", data)
		_ = http.NewResponseController(w).Flush()
	}
}

// typed makes an event that carries its name in its data as well.
func typed(name string, data object) event {
	data["type"] = name
	return event{name, data}
}
