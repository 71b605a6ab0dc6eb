package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
)

// lfsBatch is a request and an answer of Git LFS's batch API.
type lfsBatch struct {
	Operation string `json:"operation,omitempty"`
	Objects   []struct {
		OID     string               `json:"oid"`
		Size    int64                `json:"size"`
		Actions map[string]lfsAction `json:"actions"`
	} `json:"objects"`
}

type lfsAction struct {
	Href   string            `json:"href"`
	Header map[string]string `json:"header"`
}

// serveLFS answers for …/info/lfs/objects/NAME from the files in dir. It breaks if dir is a file.
func serveLFS(w http.ResponseWriter, r *http.Request, dir, name string) {
	body, err := io.ReadAll(r.Body)
	var batch lfsBatch
	switch info, missing := os.Stat(dir); {
	case missing != nil || err != nil:
		http.NotFound(w, r)
	case !info.IsDir():
		w.WriteHeader(http.StatusInternalServerError)
	case r.Method == http.MethodGet:
		http.ServeFile(w, r, filepath.Join(dir, name))
	case r.Method == http.MethodPut && os.WriteFile(filepath.Join(dir, name), body, 0o666) == nil:
	case name == "batch" && json.Unmarshal(body, &batch) == nil:
		for i, object := range batch.Objects {
			batch.Objects[i].Actions = map[string]lfsAction{batch.Operation: {
				Href:   "http://" + r.Host + strings.TrimSuffix(r.URL.Path, name) + object.OID,
				Header: map[string]string{"Authorization": r.Header.Get("Authorization")},
			}}
		}
		w.Header().Set("Content-Type", "application/vnd.git-lfs+json")
		_ = json.NewEncoder(w).Encode(batch)
	default:
		w.WriteHeader(http.StatusBadRequest)
	}
}
