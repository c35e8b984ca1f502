package connect

import (
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/binlog2kafka/binlog2kafka/internal/cache"
)

// A Packer makes programs small, for there can be thousands. It keeps one copy of the texts that they share. Any goroutine may use it.
type Packer struct {
	lock  sync.Mutex
	texts cache.Map[string, string]
}

// These are in bytes. A leaf's are for its writer, for what a transform adds to its reader, and for the gaps that it leaves in the heap.
const (
	mostTexts = 1 << 19
	leafSize  = 192
	valueSize = 320
)

// Pack drops all that only compiling needs, and returns about how many bytes are left that no earlier program has. No goroutine may be using it yet.
func (k *Packer) Pack(p *Program) int {
	size := int(unsafe.Sizeof(*p)) + len(p.constant)*leafSize/4
	if p.rest != nil || p.key.walk != nil || p.value.walk != nil {
		return size + (p.record.Key.count()+p.record.Value.count())*valueSize
	}
	k.lock.Lock()
	defer k.lock.Unlock()
	k.texts.Limit = mostTexts
	p.record.Key, p.record.Value, p.record.Headers, p.headers = nil, nil, nil, slices.Clone(p.headers)
	p.key.steps, p.value.steps = k.pack(p.key.steps, &size), k.pack(p.value.steps, &size)
	return size + len(p.headers)*valueSize
}

func (v *Value) count() (n int) {
	if v == nil {
		return 0
	}
	for _, part := range v.Parts {
		n += part.count()
	}
	return n + 1
}

func (k *Packer) pack(all steps, size *int) steps {
	if all == nil {
		return nil
	}
	packed := make(steps, 0, 64)
	for _, s := range all {
		for end := endOfList(s.text); end < len(s.text); end = endOfList(s.text) {
			packed, s.text = append(packed, step{text: k.share(s.text[:end], size)}), s.text[end:]
		}
		if s.text, s.null = k.share(s.text, size), k.share(s.null, size); s.read != nil {
			*size += leafSize
		}
		if s.group != nil {
			s.group = &group{k.pack(s.group.steps, size), s.group.name}
		}
		packed = append(packed, s)
	}
	*size += len(packed) * int(unsafe.Sizeof(step{}))
	return append(make(steps, 0, len(packed)), packed...)
}

// endOfList returns where a text's first long list of a schema's fields begins or ends, or else its length.
// Such lists recur: in both images of a row, in each kind of record, and in the source of every table.
func endOfList(text string) int {
	const begin, end, least = "[{", "}]", 128
	first := strings.Index(text, end)
	start := strings.LastIndex(text[:max(first, 0)], begin)
	switch {
	case first < 0:
		return len(text)
	case start > 0 && first-start >= least:
		return start
	}
	return first + len(end)
}

func (k *Packer) share(text string, size *int) string {
	const entrySize = 64
	shared, isKnown := k.texts.Get(text)
	if !isKnown {
		shared, *size = strings.Clone(text), *size+len(text)
		k.texts.Put(shared, shared, len(text)+entrySize)
	}
	return shared
}
