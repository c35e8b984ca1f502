package registry

import (
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
)

// A Stored is one version of a subject.
type Stored struct {
	Subject  string `json:"subject"`
	ID       int64  `json:"id"`
	GlobalID int64  `json:"global_id"` // Apicurio's
	Schema   string `json:"schema"`
}

// Memory is a registry for the demo and for tests, at the paths where Apicurio has both APIs. It compares schemas as text.
type Memory struct {
	lock     sync.Mutex
	versions []Stored
}

// The paths of a [Memory].
const (
	ConfluentPath = "/apis/ccompat/v6"
	ApicurioPath  = "/apis/registry/v2"
)

// NewMemory starts with some versions.
func NewMemory(versions []Stored) *Memory { return &Memory{versions: slices.Clone(versions)} }

// Versions returns all that it has.
func (m *Memory) Versions() []Stored {
	m.lock.Lock()
	defer m.lock.Unlock()
	return slices.Clone(m.versions)
}

func (m *Memory) find(matches func(Stored) bool) *Stored {
	if at := slices.IndexFunc(m.versions, matches); at >= 0 {
		return &m.versions[at]
	}
	return nil
}

func (m *Memory) lookUp(subject, schema string) *Stored {
	return m.find(func(s Stored) bool { return s.Subject == subject && (s.Schema == schema || schema == "") })
}

func (m *Memory) register(subject, schema string) *Stored {
	if m.lookUp(subject, schema) == nil {
		added := Stored{subject, 1, 1, schema}
		for _, s := range m.versions {
			added.ID, added.GlobalID = max(added.ID, s.ID+1), max(added.GlobalID, s.GlobalID+1)
		}
		if same := m.find(func(s Stored) bool { return s.Schema == schema }); same != nil {
			added.ID = same.ID
		}
		m.versions = append(m.versions, added)
	}
	return m.lookUp(subject, schema)
}

// Handler serves the calls that a [Client] makes.
func (m *Memory) Handler() http.Handler {
	const artifacts = ApicurioPath + "/groups/{group}/artifacts"
	mux := http.NewServeMux()
	serve := func(isBare bool, answer func(r *http.Request, schema string) *Stored, patterns ...string) {
		for _, pattern := range patterns {
			mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
				m.lock.Lock()
				defer m.lock.Unlock()
				body, _ := io.ReadAll(r.Body) // what is cut short is not found
				if !strings.HasPrefix(r.URL.Path, ApicurioPath) {
					body = []byte(jsontext.Read[Stored](body).Schema)
				}
				switch s := answer(r, string(body)); {
				case s == nil:
					http.NotFound(w, r)
				case isBare:
					_, _ = io.WriteString(w, s.Schema)
				default:
					_ = json.NewEncoder(w).Encode(version{json.RawMessage(strconv.FormatInt(s.ID, 10)), s.GlobalID, s.ID, s.Schema})
				}
			})
		}
	}
	byID := func(r *http.Request, _ string) *Stored {
		return m.find(func(s Stored) bool {
			return strconv.FormatInt(s.ID, 10) == r.PathValue("id") || strconv.FormatInt(s.GlobalID, 10) == r.PathValue("global")
		})
	}
	serve(false, func(*http.Request, string) *Stored { return new(Stored) }, "GET "+ConfluentPath+"/subjects", "GET "+artifacts)
	serve(false, func(r *http.Request, schema string) *Stored { return m.lookUp(r.PathValue("subject"), schema) },
		"POST "+ConfluentPath+"/subjects/{subject}", "GET "+ConfluentPath+"/subjects/{subject}/versions", artifacts+"/{subject}/meta")
	serve(false, func(r *http.Request, schema string) *Stored {
		return m.register(r.PathValue("subject")+r.Header.Get("X-Registry-ArtifactId"), schema)
	}, "POST "+ConfluentPath+"/subjects/{subject}/versions", "POST "+artifacts)
	serve(false, byID, "GET "+ConfluentPath+"/schemas/ids/{id}")
	serve(true, byID, "GET "+ApicurioPath+"/ids/contentIds/{id}/", "GET "+ApicurioPath+"/ids/globalIds/{global}")
	return mux
}
