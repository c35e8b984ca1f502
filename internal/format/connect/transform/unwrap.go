package transform

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/format/connect"
)

// An unwrapper is ExtractNewRecordState.
type unwrapper struct {
	release         connect.Release
	deletes         string // drop, none, rewrite, or bare for null with no schema
	keepsTombstones bool
	defaults        bool
	routeBy         string
	fields, headers []reference

	dropHeader                  string
	dropsFromKey, dropsRequired bool
}

// A reference is an entry of add.fields or add.headers.
type reference struct{ parent, field, name string }

func unwrap(s settings) connect.Transform {
	const hasLegacyUntil = 301
	u := &unwrapper{
		release: s.release, routeBy: s.Text("route.by.field", ""), fields: s.references("add.fields"), headers: s.references("add.headers"),
		deletes:         s.Since(s.release <= hasLegacyUntil, "delete.handling.mode").Choice("delete.handling.mode", "drop", "none", "rewrite"),
		keepsTombstones: !s.Since(s.release <= hasLegacyUntil, "drop.tombstones").Bool("drop.tombstones", true),
		defaults:        s.since(300, "replace.null.with.default").Bool("replace.null.with.default", true),
		dropHeader:      s.since(202, "drop.fields.header.name").Text("drop.fields.header.name", ""),
		dropsFromKey:    s.since(202, "drop.fields.from.key").Bool("drop.fields.from.key", false),
		dropsRequired:   !s.since(202, "drop.fields.keep.schema.compatible").Bool("drop.fields.keep.schema.compatible", true),
	}
	const name = "delete.tombstone.handling.mode"
	if modes := s.since(205, name); modes.Has(name) || s.release > hasLegacyUntil {
		mode := modes.Choice(name, "tombstone", "drop", "rewrite", "rewrite-with-tombstone", "delete-to-tombstone")
		u.deletes = cmp.Or(map[string]string{"tombstone": "none", "drop": "drop", "delete-to-tombstone": "bare"}[mode], "rewrite")
		u.keepsTombstones = mode == "rewrite-with-tombstone"
	}
	return u.apply
}

func (s settings) references(name string) (list []reference) {
	prefix := s.Text(name+".prefix", "__")
	for _, item := range s.List(name) {
		path, renamed, _ := strings.Cut(item, ":")
		parent, field, isNested := strings.Cut(path, ".")
		if !isNested {
			parent, field = parentOf(path, s.release), path
		}
		list = append(list, reference{parent, field, prefix + cmp.Or(renamed, strings.ReplaceAll(path, ".", "_"))})
	}
	return list
}

func parentOf(field string, release connect.Release) string {
	switch {
	case field == "op", field == "ts_ms", release >= 206 && (field == "ts_us" || field == "ts_ns"):
		return ""
	case field == "id", field == "total_order", field == "data_collection_order":
		return "transaction"
	}
	return "source"
}

// resolve leaves out what an envelope lacks.
func (u *unwrapper) resolve(envelope *connect.Value, list []reference) (found []connect.Member, err error) {
	for _, ref := range list {
		parent := envelope
		if ref.parent != "" {
			parent, err = fieldOf(envelope, ref.parent, false)
		}
		field := cmp.Or(parent.Field(ref.field), envelope.Field(ref.field))
		switch {
		case err != nil:
			return nil, err
		case field == nil && u.release < 203:
			return nil, ErrRecord.With("it needs the field %q", ref.field)
		case field == nil:
			continue
		case field.Schema.Type == connect.Struct:
			return nil, ErrRecord.With("it can't add %q, which is a struct", ref.field)
		}
		schema := field.Schema.Basics()
		schema.Optional = true
		found = append(found, connect.Member{Name: ref.name, Value: field.As(&schema)})
	}
	return found, nil
}

func (u *unwrapper) apply(r *connect.Record) (keep bool, err error) {
	isTombstone, err := r.Value.IsNull()
	switch {
	case err != nil:
		return true, err
	case isTombstone:
		for _, ref := range u.headers {
			if ref.field == "op" {
				r.AddHeader(ref.name, connect.ConstantText("d", false))
			}
		}
		return u.keepsTombstones, nil
	case !isEnvelope(r.Value) && u.release != 205 && u.release != 206:
		return true, nil
	}
	headers, err := u.resolve(r.Value, u.headers)
	r.Headers = slices.Concat(r.Headers, headers)
	r.InPlace = len(r.Headers)
	if err != nil || !isEnvelope(r.Value) {
		return true, err
	}
	return u.takeRow(r)
}

func (u *unwrapper) takeRow(r *connect.Record) (keep bool, err error) {
	envelope := r.Value
	before, after := envelope.Field("before"), envelope.Field("after")
	hasNoBefore, beforeErr := before.IsNull()
	isDelete, afterErr := after.IsNull()
	if err := cmp.Or(beforeErr, afterErr); err != nil || isDelete && (hasNoBefore || u.deletes == "drop") {
		return false, err
	}
	row := after
	if isDelete {
		row = before
	}
	switch r.Value = after; {
	case !isDelete || u.deletes == "rewrite":
		r.Value, err = u.addFields(row, envelope, isDelete)
	case u.deletes == "bare":
		r.Value = nil
	}
	if !isDelete && u.release >= 205 { // by now it may have its defaults
		row = r.Value
	}
	if err == nil && u.routeBy != "" && (!isDelete || u.deletes != "rewrite" || u.release >= 205) {
		var topic string
		topic, err = textOf(row, u.routeBy)
		r.Topic = cmp.Or(topic, r.Topic)
	}
	if err != nil {
		return true, err
	}
	return true, u.dropFields(r)
}

// addFields adds those of add.fields, and __deleted, in the order of the release.
func (u *unwrapper) addFields(row, envelope *connect.Value, isDelete bool) (*connect.Value, error) {
	added, err := u.resolve(envelope, u.fields)
	if err != nil {
		return nil, err
	}
	if u.deletes != "rewrite" {
		return withMembers(row, false, added...)
	}
	mark := connect.Member{Name: "__deleted", Value: connect.ConstantText(strconv.FormatBool(isDelete), true)}
	if u.release < 205 {
		return withMembers(row, true, append(added, mark)...)
	}
	return withMembers(row, u.defaults, slices.Insert(added, 0, mark)...)
}

func (u *unwrapper) dropFields(r *connect.Record) error {
	header := r.Header(u.dropHeader)
	if u.dropHeader == "" || header == nil {
		return nil
	}
	list, _, err := header.Value.Known()
	var names []string
	for item := range list.Items() {
		names = append(names, string(item.Bytes))
	}
	if err == nil && u.dropsFromKey {
		r.Key, err = u.less(r.Key, names)
	}
	if err == nil {
		r.Value, err = u.less(r.Value, names)
	}
	return err
}

func (u *unwrapper) less(v *connect.Value, names []string) (*connect.Value, error) {
	if isNull, err := v.IsNull(); isNull || err != nil {
		return v, err
	}
	members, err := membersOf(v, true)
	kept := slices.DeleteFunc(slices.Clone(members), func(m connect.Member) bool {
		return slices.Contains(names, m.Name) && (u.dropsRequired || m.Value.Schema.Optional)
	})
	if err != nil || len(kept) == len(members) {
		return v, err
	}
	return rebuild(v, kept)
}

// readToInsert changes only the records of a snapshot.
func readToInsert(settings) connect.Transform {
	return onEnvelopes(func(r *connect.Record) error {
		op, err := textOf(r.Value, "op")
		if op != "r" {
			return err
		}
		toInsert := func(*connect.Value) (*connect.Value, error) { return connect.ConstantText("c", false), nil }
		r.Value, err = convertFields(r.Value, false, map[string]conversion{"op": toInsert})
		return err
	})
}
