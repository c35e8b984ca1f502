// Package cache keeps values up to a total weight. It drops them at random,
// since a log that goes round more tables than fit would never hit in an LRU cache.
package cache

// A Map is ready once it has a Limit.
type Map[K comparable, V any] struct {
	Limit   int
	entries map[K]entry[V]
	weight  int
}

type entry[V any] struct {
	value  V
	weight int
}

// Get returns a key's value, if that is still there.
func (m *Map[K, V]) Get(key K) (V, bool) {
	found, ok := m.entries[key]
	return found.value, ok
}

// GetBytes is Get with no copy of the key.
func GetBytes[V any](m *Map[string, V], key []byte) (V, bool) {
	found, ok := m.entries[string(key)]
	return found.value, ok
}

// Put stores a value, even one that is heavier than the limit.
func (m *Map[K, V]) Put(key K, value V, weight int) {
	if m.entries == nil {
		m.entries = map[K]entry[V]{}
	}
	m.weight += weight - m.entries[key].weight
	delete(m.entries, key)
	for other, dropped := range m.entries { // in random order
		if m.weight <= m.Limit {
			break
		}
		delete(m.entries, other)
		m.weight -= dropped.weight
	}
	m.entries[key] = entry[V]{value, weight}
}

// Clear drops everything.
func (m *Map[K, V]) Clear() { m.entries, m.weight = nil, 0 }
