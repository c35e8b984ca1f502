package conformance

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
)

// A Row is an image, in column order. It is nil if there is none.
type Row []jsontext.Member

// UnmarshalJSON keeps the order of an object's members, and a name that comes twice.
func (r *Row) UnmarshalJSON(text []byte) error {
	*r = Row{}
	if string(text) == "null" {
		return nil
	}
	for name, value := range gjson.ParseBytes(text).ForEach {
		*r = append(*r, jsontext.Member{Name: name.Str, Value: []byte(value.Raw)})
	}
	return nil
}

// Get returns a column's value as JSON, or "" if the row lacks it.
func (r Row) Get(name string) string {
	if i := slices.IndexFunc(r, func(f jsontext.Member) bool { return f.Name == name }); i >= 0 {
		return string(r[i].Value)
	}
	return ""
}

func (r Row) String() string {
	var fields []string
	for _, field := range r {
		fields = append(fields, fmt.Sprintf("%s=%.200s", field.Name, field.Value))
	}
	return strings.Join(fields, " ")
}

type tableRow struct {
	db, table string
	row       Row
}

func (r *tableRow) UnmarshalJSON(text []byte) error {
	return json.Unmarshal(text, &[]any{&r.db, &r.table, &r.row})
}

// A tree is parsed JSON with its numbers as text.
type tree = any

func parse(text string) (parsed tree) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&parsed) != nil {
		return errors.New("not JSON") // equal to nothing
	}
	return parsed
}

var keepsScale = regexp.MustCompile(`\.\d+0$`)

// same compares numbers by value, JSON columns by their parsed text, and the rest exactly.
func same(want, got tree) bool {
	switch want := want.(type) {
	case json.Number:
		number, _ := got.(json.Number)
		a, _ := new(big.Rat).SetString(string(want))
		b, ok := new(big.Rat).SetString(string(number))
		return want == number || ok && !keepsScale.MatchString(string(want)) && a.Cmp(b) == 0
	case []tree:
		list, ok := got.([]tree)
		return ok && slices.EqualFunc(want, list, same)
	case map[string]tree:
		if document, isJSON := want["json_text"].(string); isJSON {
			text, ok := got.(string)
			return ok && same(parse(document), parse(text))
		}
		object, ok := got.(map[string]tree)
		return ok && maps.EqualFunc(want, object, same)
	}
	return want == got
}

func (r Row) shows(want Row, partial bool) bool {
	if partial {
		want = slices.DeleteFunc(slices.Clone(want), func(f jsontext.Member) bool { return r.Get(f.Name) == "" })
	}
	return len(r) > 0 && slices.EqualFunc(want, r, func(w, g jsontext.Member) bool {
		return w.Name == g.Name && same(parse(string(w.Value)), parse(string(g.Value)))
	})
}

// take removes from wanted the row that an image shows, and returns it.
func take(wanted *[]tableRow, image tableRow, partial bool) (Row, error) {
	for i, want := range *wanted {
		if want.db == image.db && want.table == image.table && image.row.shows(want.row, partial) {
			*wanted = slices.Delete(*wanted, i, i+1)
			return want.row, nil
		}
	}
	var candidates []string
	for _, want := range (*wanted)[:min(len(*wanted), 3)] {
		candidates = append(candidates, want.row.String())
	}
	return nil, fmt.Errorf("%s.%s has no row\n%v\namong\n%s", image.db, image.table, image.row, strings.Join(candidates, "\n"))
}

func matchRows(s *step, changes []Change, partial bool) error {
	removed, added := slices.Clone(s.Removed), slices.Clone(s.Added)
	match := matchWhole
	if partial {
		match = matchPartial
	}
	for _, c := range changes {
		if (c.Before != nil) != (c.Op != "insert") || (c.After != nil) != (c.Op != "delete") {
			return fmt.Errorf("an %s has the wrong images", c.Op)
		}
	}
	if err := match(changes, &removed, &added); err != nil {
		return err
	}
	if len(removed)+len(added) > 0 {
		return fmt.Errorf("%d removed and %d added rows were not published", len(removed), len(added))
	}
	return nil
}

// matchWhole takes full images. A row that the step wrote and changed again must come in that order.
func matchWhole(changes []Change, removed, added *[]tableRow) error {
	var written []tableRow
	for _, c := range changes {
		if before := (tableRow{c.DB, c.Table, c.Before}); c.Before != nil {
			if i := slices.IndexFunc(written, func(w tableRow) bool { return reflect.DeepEqual(w, before) }); i >= 0 {
				written = slices.Delete(written, i, i+1)
			} else if _, err := take(removed, before, false); err != nil {
				return err
			}
		}
		if c.After != nil {
			written = append(written, tableRow{c.DB, c.Table, c.After})
		}
	}
	for _, image := range written {
		if _, err := take(added, image, false); err != nil {
			return err
		}
	}
	return nil
}

// matchPartial takes MINIMAL and NOBLOB images. What an after image leaves out was unchanged, or NULL in a new row.
func matchPartial(changes []Change, removed, added *[]tableRow) (err error) {
	for _, c := range changes {
		var old Row
		if c.Before != nil {
			if old, err = take(removed, tableRow{c.DB, c.Table, c.Before}, true); err != nil {
				return err
			}
		}
		if c.After == nil {
			continue
		}
		image := slices.Clone(c.After)
		for i, field := range image {
			if image[i].Value, err = patched(old.Get(field.Name), field.Value); err != nil {
				return err
			}
		}
		row, err := take(added, tableRow{c.DB, c.Table, image}, true)
		if err != nil {
			return err
		}
		for _, field := range row {
			if now := string(field.Value); image.Get(field.Name) == "" && now != old.Get(field.Name) && (old != nil || now != "null") {
				return fmt.Errorf("the after image of %s lacks %s", c.Table, field.Name)
			}
		}
	}
	return nil
}

var pathLeg = regexp.MustCompile(`\.("(?:[^"\\]|\\.)*")|\.([^.[]+)|\[(\d+)]`)

// patched applies a json_diff to the old value, and returns any other value as it is.
func patched(old string, value json.RawMessage) (json.RawMessage, error) {
	if !bytes.HasPrefix(value, []byte(`{"json_diff"`)) {
		return value, nil
	}
	var update struct {
		Steps []struct{ Op, Path, Value string } `json:"json_diff"`
	}
	var before struct {
		Text string `json:"json_text"`
	}
	if err := errors.Join(json.Unmarshal(value, &update), json.Unmarshal([]byte(old), &before)); err != nil {
		return nil, err
	}
	document := parse(before.Text)
	for _, s := range update.Steps {
		document = patch(document, pathLeg.FindAllStringSubmatch(s.Path, -1), s.Op, parse(s.Value))
	}
	text, err := json.Marshal(document)
	if err != nil {
		return nil, err
	}
	return json.Marshal(string(text))
}

func patch(node tree, legs [][]string, op string, value tree) tree {
	if len(legs) == 0 {
		return value
	}
	isLast := len(legs) == 1
	switch node := node.(type) {
	case map[string]tree:
		key := legs[0][2]
		if quoted := legs[0][1]; quoted != "" {
			key, _ = parse(quoted).(string)
		}
		if node[key] = patch(node[key], legs[1:], op, value); isLast && op == "remove" {
			delete(node, key)
		}
	case []tree:
		i, _ := strconv.Atoi(legs[0][3])
		switch {
		case isLast && op == "insert":
			return slices.Insert(node, min(i, len(node)), value)
		case isLast && op == "remove":
			return slices.Delete(node, i, i+1)
		}
		node[i] = patch(node[i], legs[1:], op, value)
	}
	return node
}
