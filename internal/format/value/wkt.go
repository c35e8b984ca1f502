package value

import (
	"bytes"
	"encoding/binary"
	"math"
	"strconv"

	"github.com/binlog2kafka/binlog2kafka/parser"
)

// The types of well-known binary, by their numbers.
const (
	wkbPoint = iota + 1
	wkbLine
	wkbPolygon
	wkbCollection = 7

	maxGeometryDepth = 100
)

// GeometryNames has the types by their numbers.
var GeometryNames = [...]string{"", "POINT", "LINESTRING", "POLYGON", "MULTIPOINT", "MULTILINESTRING", "MULTIPOLYGON", "GEOMETRYCOLLECTION"}

// A wktWriter prints geometry as Java's JTS does. Go's libraries bracket it otherwise, and trust the counts that they read.
type wktWriter struct {
	text, rest []byte
	failed     bool
}

// WKT writes a spatial value as well-known text.
func WKT(s *Scratch, dst []byte, col *Column, data []byte) []byte {
	_, wkb, err := col.Geometry(data)
	if s.Check(err); len(wkb) == 0 {
		return dst
	}
	w := wktWriter{text: dst, rest: wkb}
	if w.geometry(true, 0); w.failed {
		s.Check(parser.ErrMalformed.With("a spatial value is not well-known binary"))
	}
	return w.text
}

func (w *wktWriter) take(n int) []byte {
	if w.failed = w.failed || len(w.rest) < n; w.failed {
		return make([]byte, n)
	}
	taken := w.rest[:n]
	w.rest = w.rest[n:]
	return taken
}

// geometry reads what servers store, which is always little-endian.
func (w *wktWriter) geometry(named bool, depth int) {
	kind := binary.LittleEndian.Uint32(w.take(5)[1:])
	if w.failed = w.failed || kind < wkbPoint || kind > wkbCollection || depth > maxGeometryDepth; w.failed {
		return
	}
	if named {
		w.text = append(append(w.text, GeometryNames[kind]...), ' ')
	}
	switch kind {
	case wkbPoint:
		w.text = append(w.text, '(')
		w.point()
		w.text = append(w.text, ')')
	case wkbLine:
		w.list(w.point)
	case wkbPolygon:
		w.list(func() { w.list(w.point) })
	default:
		w.list(func() { w.geometry(kind == wkbCollection, depth+1) })
	}
}

func (w *wktWriter) list(item func()) {
	count := binary.LittleEndian.Uint32(w.take(4))
	if count == 0 {
		w.text = append(w.text, "EMPTY"...)
		return
	}
	for w.text = append(w.text, '('); count > 0 && !w.failed; count-- {
		item()
		w.text = append(w.text, ", "...)
	}
	w.text = append(bytes.TrimSuffix(w.text, []byte(", ")), ')')
}

func (w *wktWriter) point() {
	w.text = append(w.appendCoordinate(), ' ')
	w.text = w.appendCoordinate()
}

func (w *wktWriter) appendCoordinate() []byte {
	return strconv.AppendFloat(w.text, math.Float64frombits(binary.LittleEndian.Uint64(w.take(8))), 'f', -1, 64)
}
