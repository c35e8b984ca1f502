package transform

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/format"
	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
)

// An eventRouter is the outbox's.
type eventRouter struct {
	id, key, payload, timestamp, routeBy string
	route                                rewrite
	placements                           []placement
	allowsMissing                        bool
	stopsAtUpdates                       bool
	tombstones                           bool
	expander                             *expander // nil unless the payload is expanded
}

// A placement is an entry of table.fields.additional.placement.
type placement struct{ field, place, name string }

func outbox(s settings) connect.Transform {
	const fallbackKey, errorOnMissing = "table.field.event.payload.id", "table.fields.additional.error.on.missing"
	const missing, nulls = "table.field.additional.missing", "table.json.payload.null.behavior"
	o := &eventRouter{
		id: s.Text("table.field.event.id", "id"), payload: s.Text("table.field.event.payload", "payload"),
		key:       s.Text("table.field.event.key", s.Since(s.release < 200, fallbackKey).Text(fallbackKey, "aggregateid")),
		timestamp: s.Text("table.field.event.timestamp", ""), routeBy: s.Text("route.by.field", "aggregatetype"),
		route:          s.rewrite("route.topic.regex", "(?<routedByValue>.*)", "route.topic.replacement", "outbox.event.${routedByValue}"),
		tombstones:     s.Bool("route.tombstone.on.empty.payload", false),
		stopsAtUpdates: s.Choice("table.op.invalid.behavior", "warn", "error", "fatal") == "fatal",
	}
	o.allowsMissing = !s.Since(s.release >= 205 && s.release < 306, errorOnMissing).Bool(errorOnMissing, true)
	o.allowsMissing = s.since(306, missing).Choice(missing, "error", "ignore") == "ignore" || o.allowsMissing
	x := &expander{
		release: s.release, keepsNull: s.since(201, nulls).Choice(nulls, "ignore", "optional_bytes") == "optional_bytes",
	}
	const empties = "table.json.payload.empty.array.behavior"
	x.keepsEmpty = s.since(307, empties).Choice(empties, "ignore", "optional_string") == "optional_string"
	if s.Bool("table.expand.json.payload", false) {
		o.expander = x
	}
	for _, item := range s.List("table.fields.additional.placement") {
		parts := append(strings.Split(item, ":"), "", "")
		p := placement{parts[0], strings.ToLower(parts[1]), cmp.Or(parts[2], parts[0])}
		if !slices.Contains([]string{"header", "envelope", "partition"}, p.place) {
			s.Refuse("table.fields.additional.placement", "it is not a list such as type:header:eventType")
		}
		o.placements = append(o.placements, p)
	}
	s.Ignore("it changes no record", "table.field.event.type", "tracing.*")
	return o.apply
}

func (o *eventRouter) apply(r *connect.Record) (keep bool, err error) {
	if isNull, err := r.Value.IsNull(); isNull || err != nil || !isEnvelope(r.Value) {
		return !isNull, err
	}
	switch op, err := textOf(r.Value, "op"); {
	case op == "u" && o.stopsAtUpdates:
		return false, ErrRecord.With("a row of the outbox is updated, and table.op.invalid.behavior is fatal")
	case err != nil || op == "u" || op == "d":
		return false, err
	}
	row := r.Value.Field("after")
	if _, err := membersOf(row, false); err != nil {
		return false, err
	}
	_, routeErr := textOf(row, o.routeBy)
	if errors.Is(routeErr, connect.ErrPerRow) {
		routeErr = nil
	}
	id, idErr := fieldOf(row, o.id, true)
	key, keyErr := fieldOf(row, o.key, true)
	answer, asked := r.Ask(o.questionOf(row))
	if err := cmp.Or(routeErr, idErr, keyErr, asked); err != nil {
		return false, err
	}
	event := readAnswer(answer)
	timestamp, err := o.timeOf(r.Value, row, event.hasTime)
	if err != nil {
		return false, err
	}
	r.Topic, _ = o.route(event.route)
	r.Key, r.Timestamp, r.Partition, r.IsEvent = key, timestamp, nil, true
	r.AddHeader("id", id)
	r.Value, err = o.valueOf(r, row, &event)
	return true, err
}

// An eventKind is all that decides the shape of an event's record.
//
//	| has a time 1 | has a payload 1 | that is blank 1 | length, route | the payload's shape, if it is to be expanded |
type eventKind struct {
	hasTime, hasPayload, isBlank bool
	route                        string
	shape                        []byte
}

func readAnswer(answer []byte) eventKind {
	length, width := binary.Uvarint(answer[3:])
	rest := answer[3+width:]
	return eventKind{answer[0] != 0, answer[1] != 0, answer[2] != 0, string(rest[:length]), rest[length:]}
}

func (o *eventRouter) questionOf(row *connect.Value) connect.Question {
	routeBy, timestamp, payload := row.Field(o.routeBy), row.Field(o.timestamp), row.Field(o.payload).OrDefault()
	isText := payload != nil && payload.Schema.Type == connect.String
	return func(e *format.Encoder, dst []byte) []byte {
		_, hasTime := timestamp.Get(e)
		route, _ := routeBy.Get(e)
		dst = append(binary.AppendUvarint(append(dst, byte(connect.Truth(hasTime).Int), 0, 0), uint64(len(route.Bytes))), route.Bytes...)
		content, hasPayload := payload.Get(e)
		dst[1], dst[2] = byte(connect.Truth(hasPayload).Int), byte(connect.Truth(isText && len(bytes.TrimSpace(content.Bytes)) == 0).Int)
		if o.expander != nil && hasPayload && isText {
			return appendShape(e, dst, content.Bytes)
		}
		return dst
	}
}

func (o *eventRouter) timeOf(envelope, row *connect.Value, hasTime bool) (*connect.Value, error) {
	if o.timestamp == "" {
		return envelope.Field("ts_ms"), nil
	}
	field, err := fieldOf(row, o.timestamp, false)
	if !hasTime {
		return envelope.Field("ts_ms"), err
	}
	parts := map[string]int64{"io.debezium.time.Timestamp": 1, "io.debezium.time.MicroTimestamp": 1000}[field.Schema.Name]
	if parts == 0 {
		return nil, ErrRecord.With("it needs the field %q to be a DATETIME", o.timestamp)
	}
	return field.Map(field.Schema, func(d connect.Datum) (connect.Datum, error) { return connect.Datum{Int: d.Int / parts}, nil })
}

// valueOf also places the additional fields in the record.
func (o *eventRouter) valueOf(r *connect.Record, row *connect.Value, event *eventKind) (*connect.Value, error) {
	payload, err := fieldOf(row, o.payload, true)
	switch {
	case err != nil:
		return nil, err
	case !event.hasPayload:
		payload = connect.Null(payload.Schema)
	case len(event.shape) > 0:
		payload, err = o.expander.expand(payload, o.payload, event.shape)
	}
	members := []connect.Member{{Name: "payload", Value: payload}}
	for _, p := range o.placements {
		field, missing := fieldOf(row, p.field, p.place != "partition")
		switch {
		case missing != nil && !o.allowsMissing:
			return nil, missing
		case missing != nil:
		case p.place == "header":
			r.AddHeader(p.name, field)
		case p.place == "partition":
			r.Partition = field
		default:
			members = append(members, connect.Member{Name: p.name, Value: field})
		}
	}
	switch {
	case err != nil, o.tombstones && (!event.hasPayload || event.isBlank):
		return nil, err
	case !slices.ContainsFunc(o.placements, func(p placement) bool { return p.place == "envelope" }):
		return payload, nil
	}
	dot := strings.LastIndexByte(row.Schema.Name, '.') + 1
	return newStruct(connect.Schema{Name: row.Schema.Name[:dot] + event.route + "." + row.Schema.Name[dot:]}, members)
}
