package transform

import (
	"slices"
	"strings"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
)

// A zoneConverter is TimezoneConverter.
type zoneConverter struct {
	zone     *time.Location
	excludes bool
	// listed has fields by "topic:NAME", "source:TABLE" and ":NAME".
	listed map[string][]string
}

func timezoneConverter(s settings) connect.Transform {
	z := &zoneConverter{excludes: s.Text("include.list", "") == "", listed: map[string][]string{}}
	name := s.Required("converted.timezone")
	if fixed, err := time.Parse("-07:00", name); err == nil {
		_, offset := fixed.Zone()
		z.zone = time.FixedZone(name, offset)
	} else if z.zone, err = time.LoadLocation(name); err != nil {
		s.Refuse("converted.timezone", "binlog2kafka doesn't know that zone")
	}
	for _, list := range []string{"include.list", "exclude.list"} {
		prefix := ""
		for _, item := range s.List(list) {
			parts := strings.Split(item, ":")
			if first := strings.ToLower(parts[0]); len(parts) > 1 && (first == "source" || first == "topic") {
				prefix, parts = first, parts[1:]
			}
			z.listed[prefix+":"+parts[0]] = append(z.listed[prefix+":"+parts[0]], parts[1:]...)
			if s.release < 300 || strings.Contains(item, ":source.") {
				s.Refuse(list, "binlog2kafka follows it only from Debezium 3.0 on, and for no field of source")
			}
		}
	}
	return onEnvelopes(z.apply)
}

func (z *zoneConverter) apply(r *connect.Record) error {
	table, err := textOf(r.Value.Field("source"), "table")
	if err != nil {
		return err
	}
	var fields []string
	isListed := false
	for _, key := range []string{"topic:" + r.Topic, "source:" + table, ":" + r.Topic, ":" + table} {
		if !isListed {
			fields, isListed = z.listed[key]
		}
	}
	inImage := func(image string) conversion {
		return func(v *connect.Value) (*connect.Value, error) {
			if isNull, err := v.IsNull(); isNull || err != nil {
				return v, err
			}
			chosen, convert := make(map[string]conversion, len(v.Schema.Fields)), z.convert
			for _, f := range v.Schema.Fields {
				isNamed := isListed && (len(fields) == 0 || slices.Contains(fields, f.Name) || slices.Contains(fields, image+"."+f.Name))
				if isNamed != z.excludes {
					chosen[f.Name] = convert
				}
			}
			return convertFields(v, false, chosen)
		}
	}
	r.Value, err = convertFields(r.Value, false, map[string]conversion{"before": inImage("before"), "after": inImage("after")})
	return err
}

var unitsPerSecond = map[string]int64{"io.debezium.time.Timestamp": 1e3, "io.debezium.time.MicroTimestamp": 1e6, connect.Timestamp: 1e3}

func (z *zoneConverter) convert(v *connect.Value) (*connect.Value, error) {
	units := unitsPerSecond[v.Schema.Name]
	if units == 0 && v.Schema.Name != "io.debezium.time.ZonedTimestamp" {
		return v, nil
	}
	return v.OrDefault().Map(v.Schema, func(d connect.Datum) (connect.Datum, error) {
		if units > 0 {
			seconds := (d.Int - (d.Int%units+units)%units) / units
			return connect.Datum{Int: d.Int - units*int64(z.offsetAt(seconds))}, nil
		}
		t, err := time.Parse(time.RFC3339Nano, string(d.Bytes))
		if err != nil {
			return d, ErrRecord.With("a TIMESTAMP has been changed into other text")
		}
		_, own := t.Zone()
		return connect.Text(t.In(time.FixedZone("", z.offsetAt(t.Unix()+int64(own)))).Format(time.RFC3339Nano)), nil
	})
}

// offsetAt takes a local time as if it were UTC. Where the clocks change, it has the earlier offset, as Java does.
func (z *zoneConverter) offsetAt(local int64) int {
	const day = 24 * 60 * 60
	offset := func(seconds int64) int {
		_, found := time.Unix(seconds, 0).In(z.zone).Zone()
		return found
	}
	earlier, later := offset(local-day), offset(local+day)
	if offset(local-int64(earlier)) != earlier && offset(local-int64(later)) == later {
		return later
	}
	return earlier
}
