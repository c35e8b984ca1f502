// Package cache keeps values up to a total weight.
//
// A log that goes round more tables than fit would never hit in an LRU cache, and seldom in one that drops values at random.
// So most values stay once they are in, and those that come later take turns in a small part of the room.
package cache

// passingShare is that part. One of so many later values stays, so that the cache follows a change in what is asked for.
const passingShare, staysEvery = 16, 32

// A Map is ready once it has a Limit.
type Map[K comparable, V any] struct {
	Limit int
	// OnDrop, if set, is shown each value that makes room for another.
	OnDrop func(V)

	staying, passing part[K, V]
	puts             int
}

type part[K comparable, V any] struct {
	entries map[K]entry[V]
	weight  int
}

type entry[V any] struct {
	value  V
	weight int
}

// Get returns a key's value, if that is still there.
func (m *Map[K, V]) Get(key K) (V, bool) {
	found, ok := m.staying.entries[key]
	if !ok {
		found, ok = m.passing.entries[key]
	}
	return found.value, ok
}

// GetBytes is Get with no copy of the key.
func GetBytes[V any](m *Map[string, V], key []byte) (V, bool) {
	found, ok := m.staying.entries[string(key)]
	if !ok {
		found, ok = m.passing.entries[string(key)]
	}
	return found.value, ok
}

// Put stores a value, even one that is heavier than the limit.
func (m *Map[K, V]) Put(key K, value V, weight int) {
	isNew := !m.staying.delete(key) && !m.passing.delete(key)
	to, other, room := &m.staying, &m.passing, m.Limit-m.Limit/passingShare
	if isNew {
		m.puts++
	}
	if to.weight+weight > room && (!isNew || m.puts%staysEvery != 0) {
		to, other, room = other, to, m.Limit-room
	}
	to.trim(room-weight, m.OnDrop)
	if to.entries == nil {
		to.entries = map[K]entry[V]{}
	}
	to.entries[key], to.weight = entry[V]{value, weight}, to.weight+weight
	other.trim(m.Limit-to.weight, m.OnDrop)
}

// Delete takes a key out, if it is there.
func (m *Map[K, V]) Delete(key K) { _ = m.staying.delete(key) || m.passing.delete(key) }

// Clear drops everything.
func (m *Map[K, V]) Clear() { m.staying, m.passing = part[K, V]{}, part[K, V]{} }

func (p *part[K, V]) delete(key K) (wasThere bool) {
	found, wasThere := p.entries[key]
	if wasThere {
		p.weight -= found.weight
		delete(p.entries, key)
	}
	return wasThere
}

// trim drops values at random.
func (p *part[K, V]) trim(to int, onDrop func(V)) {
	if p.weight <= to {
		return
	}
	for key, dropped := range p.entries {
		if p.delete(key); onDrop != nil {
			onDrop(dropped.value)
		}
		if p.weight <= to {
			return
		}
	}
}
