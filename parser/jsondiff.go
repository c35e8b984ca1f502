package parser

import (
	"bytes"
	"cmp"
	"slices"
)

// JSONOp is what a partial update does at one path.
type JSONOp uint8

// The operations.
const (
	JSONReplace JSONOp = iota
	JSONInsert
	JSONRemove
)

func (op JSONOp) String() string {
	return [...]string{JSONReplace: "replace", JSONInsert: "insert", JSONRemove: "remove"}[min(op, JSONRemove)]
}

// A JSONDiff is one step of a partial update. Its slices are views of the cell.
type JSONDiff struct {
	Op    JSONOp
	Path  []byte // such as $.a[1]
	Value []byte // binary JSON, for AppendJSON; none for JSONRemove
}

// JSONDiffs decodes a cell that is Partial. The steps apply in order.
//
//	| operation 1 | length, path | length, value | ... |
func JSONDiffs(data []byte) ([]JSONDiff, error) {
	var diffs []JSONDiff
	for c := (cursor{rest: data}); c.more(); {
		diff := JSONDiff{Op: JSONOp(c.u8()), Path: c.packedBytes()}
		if diff.Op != JSONRemove {
			diff.Value = c.packedBytes()
		}
		if c.failed || diff.Op > JSONRemove {
			return nil, ErrMalformed.With("step %d of a partial JSON update is not whole", len(diffs)+1)
		}
		diffs = append(diffs, diff)
	}
	return diffs, nil
}

// AppendPatchedJSON appends, as [AppendJSON] does, what the steps make of a document.
func AppendPatchedJSON(dst, document []byte, diffs []JSONDiff) ([]byte, error) {
	return JSONStyle{}.AppendPatched(dst, document, diffs)
}

// AppendPatched is [AppendPatchedJSON] in this style.
func (s JSONStyle) AppendPatched(dst, document []byte, diffs []JSONDiff) ([]byte, error) {
	root, size := &jsonNode{value: jsonDocument(document)}, len(document)
	for i, diff := range diffs {
		size += len(diff.Path) + len(diff.Value)
		if path, ok := parseJSONPath(diff.Path); !ok || !root.apply(diff, path) {
			return dst, ErrMalformed.With("step %d of a partial JSON update does not fit the document before it", i+1)
		}
	}
	w := s.newWriter(dst, size)
	w.node(root, 0)
	return w.text, w.err
}

// A jsonNode stays as its bytes until a path leads into it.
type jsonNode struct {
	key      []byte // in its parent, if that is an object
	value    jsonValue
	opened   bool
	children []*jsonNode
}

func (n *jsonNode) isObject() bool { return n.value.kind <= jsonLargeObject }

func (n *jsonNode) open() bool {
	if n.opened || !n.value.isContainer() {
		return n.opened
	}
	box, ok := n.value.container()
	for i := 0; ok && i < box.count; i++ {
		child := &jsonNode{value: box.value(i)}
		if box.object {
			child.key, ok = box.key(i)
		}
		n.children = append(n.children, child)
	}
	n.opened = ok
	return ok
}

// find returns where a leg's child is or would go. Keys are in MySQL's order: by length, then by bytes.
func (n *jsonNode) find(leg jsonLeg) (at int, found bool) {
	if n.isObject() {
		return slices.BinarySearchFunc(n.children, leg.key, func(child *jsonNode, key []byte) int {
			return cmp.Or(cmp.Compare(len(child.key), len(key)), bytes.Compare(child.key, key))
		})
	}
	if at = leg.index; leg.fromEnd {
		at = len(n.children) - 1 - leg.index
	}
	return min(max(at, 0), len(n.children)), at >= 0 && at < len(n.children)
}

func (n *jsonNode) apply(diff JSONDiff, path []jsonLeg) bool {
	if len(path) == 0 {
		*n = jsonNode{key: n.key, value: jsonDocument(diff.Value)}
		return diff.Op == JSONReplace
	}
	leg, isLast := path[0], len(path) == 1
	if isArray := n.value.isContainer() && !n.isObject(); !leg.isKey && !isArray {
		// To a path, any other value is an array of itself alone.
		return leg.index == 0 && n.apply(diff, path[1:])
	}
	if !n.open() || leg.isKey != n.isObject() {
		return false
	}
	at, found := n.find(leg)
	switch {
	case isLast && diff.Op == JSONInsert && (!found || !leg.isKey):
		n.children = slices.Insert(n.children, at, &jsonNode{key: leg.key, value: jsonDocument(diff.Value)})
		return true
	case isLast && diff.Op == JSONRemove && found:
		n.children = slices.Delete(n.children, at, at+1)
		return true
	}
	return found && n.children[at].apply(diff, path[1:])
}

func (w *jsonWriter) node(n *jsonNode, depth int) {
	if !n.opened || depth >= MaxJSONDepth {
		w.value(n.value, depth)
		return
	}
	brackets := jsonBrackets(n.isObject())
	w.text = append(w.text, brackets[0])
	for i := 0; i < len(n.children) && w.err == nil; i++ {
		if i > 0 {
			w.separator(',')
		}
		if n.isObject() {
			w.string(n.children[i].key)
			w.separator(':')
		}
		w.node(n.children[i], depth+1)
	}
	w.text = append(w.text, brackets[1])
}
