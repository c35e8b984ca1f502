package registry

import (
	"context"
	"crypto/sha256"
	"net/http"
	"sync"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/cache"
	"github.com/binlog2kafka/binlog2kafka/internal/rest"
)

// IDs gives schemas their ids, for all the readings of one command. Any goroutine may use it. A nil one has no registry.
type IDs struct {
	// Registries are named by the part of a record that they are for: key or value.
	Registries map[string]*Client
	// IsLenient gives any schema that is missing a stand-in, for records that are only compared.
	IsLenient bool
	// IsOneWay says that no record is read back, so that a stand-in's schema needn't be kept.
	IsOneWay bool

	lock    sync.Mutex
	checked map[string]bool
	// lackedSubject says whether a registry had no schema at all under the last that was asked for.
	lackedSubject map[*Client]bool
	known         cache.Map[sum, int64]
	schemas       cache.Map[schemaID, string]
	// standIns has the place in missing of each schema that has had one.
	standIns map[sum]int
	missing  []missingSchema
}

type missingSchema struct{ subject, text string }

// A sum stands for what is wanted, in less memory.
type sum [sha256.Size]byte

type schemaID struct {
	registry string
	id       int64
}

// Wanted is a schema in a subject.
type Wanted struct{ Registry, Subject, Schema string }

// FirstStandIn is far above the ids that registries give.
const FirstStandIn = 0x7f00_0000

// These bound the memory where each row may have a schema of its own: so many ids, and so many bytes of schemas.
const mostKnown, mostSchemas = 1 << 16, 4 << 20

// Check asks each registry whether it is there, once.
func (s *IDs) Check(ctx context.Context) error {
	if s == nil {
		return nil
	}
	s.lock.Lock()
	defer s.lock.Unlock()
	if s.checked == nil {
		s.checked, s.standIns, s.known.Limit, s.schemas.Limit = map[string]bool{}, map[sum]int{}, mostKnown, mostSchemas
		s.lackedSubject = map[*Client]bool{}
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
	key, client := sha256.Sum256([]byte(w.Registry+"\x00"+w.Subject+"\x00"+w.Schema)), s.Registries[w.Registry]
	if id, isKnown := s.known.Get(key); isKnown {
		return id, nil
	}
	place, wasMissing := s.standIns[key]
	if !wasMissing {
		if id, err = s.find(ctx, client, w, isNew); id == 0 && err == nil {
			place = s.noteMissing(w, !registers && !s.IsOneWay)
		}
	}
	switch {
	case id != 0 || err != nil:
	case registers:
		id, err = client.Register(ctx, w.Subject, w.Schema)
	default:
		s.standIns[key] = place
		return FirstStandIn + int64(place), nil
	}
	if err == nil {
		s.known.Put(key, id, 1)
	}
	return id, err
}

func (s *IDs) noteMissing(w Wanted, keepsText bool) (place int) {
	missing := missingSchema{subject: w.Subject}
	if keepsText {
		missing.text = w.Schema
	}
	s.missing = append(s.missing, missing)
	return len(s.missing) - 1
}

// find returns zero for a schema that is missing, and an error too if it may not be.
func (s *IDs) find(ctx context.Context, client *Client, w Wanted, isNew func() (bool, error)) (int64, error) {
	if s.lackedSubject[client] { // then it is likely to lack this one, which one request can show
		if has, err := client.Has(ctx, w.Subject); !has {
			return 0, err
		}
		s.lackedSubject[client] = false
	}
	id, err := client.Find(ctx, w.Subject, w.Schema)
	if id != 0 || err != nil || s.IsLenient {
		return id, err
	}
	return 0, s.checkMissing(ctx, client, w.Subject, isNew)
}

func (s *IDs) checkMissing(ctx context.Context, client *Client, subject string, isNew func() (bool, error)) error {
	if !client.MayRegister {
		return config.Errorf("%s lacks a schema that subject %q needs, and the converter may not register one. "+
			"If DDL has changed the table, register its new schema as you would for the connector", client.Name(), subject)
	}
	hasOthers, err := client.Has(ctx, subject)
	if !hasOthers {
		s.lackedSubject[client] = true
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
func (s *IDs) Missing() (subjects []string) {
	if s == nil {
		return nil
	}
	s.lock.Lock()
	defer s.lock.Unlock()
	for _, schema := range s.missing {
		subjects = append(subjects, schema.subject)
	}
	return subjects
}

// Schema returns the one with an id, or "".
func (s *IDs) Schema(ctx context.Context, registry string, id int64) (text string, err error) {
	if err := s.Check(ctx); err != nil {
		return "", err
	}
	s.lock.Lock()
	defer s.lock.Unlock()
	if place := id - FirstStandIn; place >= 0 && place < int64(len(s.missing)) && s.missing[place].text != "" {
		return s.missing[place].text, nil
	}
	key := schemaID{registry, id}
	if text, isKnown := s.schemas.Get(key); isKnown {
		return text, nil
	}
	if text, err = s.Registries[registry].Schema(ctx, id); rest.StatusOf(err) == http.StatusNotFound {
		return "", nil
	} else if err == nil {
		s.schemas.Put(key, text, len(text))
	}
	return text, err
}
