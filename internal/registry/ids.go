package registry

import (
	"context"
	"net/http"
	"slices"
	"sync"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/rest"
)

// IDs gives schemas their ids, for all the readings of one command. Any goroutine may use it. A nil one has no registry.
type IDs struct {
	// Registries are named by the part of a record that they are for: key or value.
	Registries map[string]*Client
	// IsLenient gives any schema that is missing a stand-in, for records that are only compared.
	IsLenient bool

	lock    sync.Mutex
	checked map[string]bool
	known   map[Wanted]int64 // a stand-in for one that is missing
	missing []string
	schemas map[schemaID]string
}

type schemaID struct {
	registry string
	id       int64
}

// Wanted is a schema in a subject.
type Wanted struct{ Registry, Subject, Schema string }

// FirstStandIn is far above the ids that registries give.
const FirstStandIn = 0x7f00_0000

// mostKnown bounds the memory where each row may have a schema of its own.
const mostKnown = 4096

// Check asks each registry whether it is there, once.
func (s *IDs) Check(ctx context.Context) error {
	if s == nil {
		return nil
	}
	s.lock.Lock()
	defer s.lock.Unlock()
	if s.checked == nil {
		s.checked, s.known, s.schemas = map[string]bool{}, map[Wanted]int64{}, map[schemaID]string{}
	}
	for name, client := range s.Registries {
		if !s.checked[name] {
			if err := client.Check(ctx); err != nil {
				return err
			}
			s.checked[name] = true
		}
	}
	return nil
}

// Of looks a schema up. One that is missing must be new, as isNew says, or the first of its subject.
// It is then registered if that is asked for, and otherwise has a stand-in for an id.
func (s *IDs) Of(ctx context.Context, w Wanted, registers bool, isNew func() (bool, error)) (id int64, err error) {
	if err := s.Check(ctx); err != nil {
		return 0, err
	}
	s.lock.Lock()
	defer s.lock.Unlock()
	id, isKnown := s.known[w]
	client := s.Registries[w.Registry]
	if !isKnown {
		id, err = client.Find(ctx, w.Subject, w.Schema)
	}
	if !isKnown && id == 0 && err == nil {
		if !s.IsLenient {
			err = checkMissing(ctx, client, w.Subject, isNew)
		}
		id = FirstStandIn + int64(len(s.missing))
		s.missing, s.schemas[schemaID{w.Registry, id}] = append(s.missing, w.Subject), w.Schema
	}
	if _, isStandIn := s.schemas[schemaID{w.Registry, id}]; id >= FirstStandIn && isStandIn && err == nil && registers {
		id, err = client.Register(ctx, w.Subject, w.Schema)
	}
	if len(s.known) >= mostKnown {
		clear(s.known)
	}
	if err == nil {
		s.known[w] = id
	}
	return id, err
}

func checkMissing(ctx context.Context, client *Client, subject string, isNew func() (bool, error)) error {
	if !client.MayRegister {
		return config.Errorf("%s lacks a schema that subject %q needs, and the converter may not register one. "+
			"If DDL has changed the table, register its new schema as you would for the connector", client.Name(), subject)
	}
	hasOthers, err := client.Has(ctx, subject)
	if !hasOthers {
		return err
	}
	if explained, err := isNew(); explained || err != nil {
		return err
	}
	return config.Errorf("%s has other schemas under subject %q than this run would write, and no DDL explains that. "+
		"Check the version of Debezium, and give its history topic as --schema. "+
		"If the difference is meant, add the table to output.debezium.allow_other_shape", client.Name(), subject)
}

// Missing returns a subject for each schema that was not there when it was first asked for.
func (s *IDs) Missing() []string {
	if s == nil {
		return nil
	}
	s.lock.Lock()
	defer s.lock.Unlock()
	return slices.Clone(s.missing)
}

// Schema returns the one with an id, or "".
func (s *IDs) Schema(ctx context.Context, registry string, id int64) (text string, err error) {
	if err := s.Check(ctx); err != nil {
		return "", err
	}
	s.lock.Lock()
	defer s.lock.Unlock()
	key := schemaID{registry, id}
	if s.schemas[key] == "" {
		s.schemas[key], err = s.Registries[registry].Schema(ctx, id)
	}
	if rest.StatusOf(err) == http.StatusNotFound {
		return "", nil
	}
	return s.schemas[key], err
}
