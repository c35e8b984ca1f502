package overlap

import (
	"bytes"
	"encoding/json"
	"hash/maphash"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/debezium"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
)

// A printer hashes what two tries at one record have in common.
type printer struct {
	options *ContentOptions
	clock   []byte
	// clocks has the paths at which the replay's records have had the time of writing, or a position that is not the connector's.
	clocks map[string]bool

	place      []string
	knowsPlace bool
}

func newPrinter(o *ContentOptions) *printer {
	return &printer{options: o, clock: strconv.AppendInt(nil, o.Clock.UnixMilli(), 10), clocks: map[string]bool{}}
}

var (
	// unsteady has what a connector counts anew when it is restarted.
	unsteady    = regexp.MustCompile(`(total_order|data_collection_order|[._]thread|\.event_count|\.data_collections|^\.schema)$`)
	placePath   = regexp.MustCompile(`\.source\.(file|pos)$`)
	versionText = regexp.MustCompile(`^"\d+\.\d+\.\d+\.(Final|CR|Beta|Alpha)`)
)

// AsFetched returns one of the replay's records as it would be read back.
func AsFetched(r *format.Record) *kafka.Fetched {
	fetched := &kafka.Fetched{Key: r.Key, Value: r.Value}
	for _, header := range slices.Concat(r.Headers, r.Constant) {
		fetched.Headers = append(fetched.Headers, kafka.Header{Key: header.Name, Value: header.Value})
	}
	return fetched
}

func (p *printer) ofOwn(r *format.Record) (uint64, error) {
	// A transform can put the position under any name. The first row shows where.
	if c := r.Origin.Change; p.options.ByGTID && !p.knowsPlace && c != nil && r.Value != nil {
		p.knowsPlace, p.place = true, []string{debezium.FileName(c.File), strconv.FormatInt(c.Offset, 10)}
		defer func() { p.place = nil }()
	}
	return p.print(AsFetched(r), true)
}

func (p *printer) of(r *kafka.Fetched) (uint64, error) { return p.print(r, false) }

func (p *printer) print(r *kafka.Fetched, isOwn bool) (uint64, error) {
	_, value, err := p.options.AsJSON(r)
	var sum maphash.Hash
	sum.SetSeed(seed)
	maphash.WriteComparable(&sum, keyHash(r.Key, r.Value))
	p.add(&sum, "", value, isOwn)
	// Which headers there are counts, and not their order or how often a transform has added one.
	headers := map[string][]byte{}
	for _, header := range r.Headers {
		headers[header.Key] = header.Value
	}
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		if !strings.HasPrefix(name, "__debezium.") && !strings.HasPrefix(name, "apicurio.") {
			p.add(&sum, "header."+name, headers[name], isOwn)
		}
	}
	return sum.Sum64(), err
}

func (p *printer) add(sum *maphash.Hash, path string, value json.RawMessage, isOwn bool) {
	if unsteady.MatchString(path) || versionText.Match(value) || p.options.ByGTID && placePath.MatchString(path) {
		return
	}
	if object := jsontext.Read[jsontext.Object](value); object != nil {
		if object.Get("ddl") != nil { // it has the number of whichever row came before it
			p.clocks[path+".source.row"] = true
		}
		for _, m := range object {
			p.add(sum, path+"."+m.Name, m.Value, isOwn)
		}
		return
	}
	if isOwn && bytes.HasPrefix(bytes.TrimPrefix(value, []byte(`"`)), p.clock) || slices.Contains(p.place, strings.Trim(string(value), `"`)) {
		p.clocks[path] = true
	}
	if !p.clocks[path] {
		sum.WriteString(path)
		sum.Write(value)
	}
}

// sourceOf returns nil for a record that has no position.
func (p *printer) sourceOf(r *kafka.Fetched) (*debezium.Source, error) {
	_, value, err := p.options.AsJSON(r)
	if source, noSource := debezium.ReadSource(value); noSource == nil || source.Op == debezium.OpSchemaChange {
		return &source, err
	}
	return nil, err
}
