package e2e

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// gateway is "gateway KEY". It puts TLS and an API key in front of the server,
// at $GATEWAY, with its certificate in $OUT/ca.pem.
func (s *site) gateway(ts *testscript.TestScript, args []string) {
	plain := &http.Transport{Protocols: &http.Protocols{}}
	plain.Protocols.SetUnencryptedHTTP2(true)
	proxy, silent := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: s.address}), log.New(io.Discard, "", 0)
	proxy.Transport, proxy.ErrorLog = plain, silent
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+args[0] {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	server.EnableHTTP2, server.Config.ErrorLog = true, silent
	server.StartTLS()
	ts.Defer(func() { _ = server.Config.Close() })
	ts.Check(os.WriteFile(filepath.Join(s.out, "ca.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o666))
	ts.Setenv("GATEWAY", server.Listener.Addr().String())
}

// gitHost is "githost PASSWORD". It serves the repositories in $OUT over HTTP, at $GITHOST,
// and Git LFS for those that have a folder lfs.
func (s *site) gitHost(ts *testscript.TestScript, args []string) {
	backend := &cgi.Handler{
		Path: filepath.Join(s.bin, "git"), Args: []string{"http-backend"}, Stderr: io.Discard,
		Env: append(cleanEnv(s.bin, s.out), "GIT_PROJECT_ROOT="+s.out, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=me"),
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != args[0] {
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		if repo, name, ok := strings.Cut(r.URL.Path, "/info/lfs/objects/"); ok {
			serveLFS(w, r, filepath.Join(s.out, repo, "lfs"), name)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	ts.Defer(server.Close)
	ts.Setenv("GITHOST", server.Listener.Addr().String())
}
