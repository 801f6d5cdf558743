package memory

import (
	"strings"

	"k8s.io/utils/third_party/forked/golang/btree"
)

// entry repeats its record's key, so that a search follows one pointer fewer.
type entry struct {
	key string
	*Record
}

type tree = btree.BTree[entry]

// span is the half-open range of keys [from, to).
type span struct{ from, to string }

// spanOf returns the keys under the directory key, which ends in a slash, or
// key alone.
func spanOf(key string, recursive bool) span {
	if recursive {
		return span{key, key[:len(key)-1] + string('/'+1)}
	}
	return span{key, successor(key)}
}

// successor returns the first key that sorts after key.
func successor(key string) string { return key + "\x00" }

func (s span) covers(key string) bool { return s.from <= key && key < s.to }

// each visits the span's records in key order, until visit returns false.
func (s span) each(records *tree, visit func(*Record) bool) {
	records.AscendRange(entry{key: s.from}, entry{key: s.to}, func(e entry) bool { return visit(e.Record) })
}

// table is one resource. The DB's lock guards all but prefix and root.
type table struct {
	prefix string
	root   string // prefix as a directory

	records *tree
	bytes   int
	// namespaces counts the records in each directory directly under root.
	namespaces map[string]int
	history    history
	pages      []page
	watchers   audience
	index      *Index
}

func newTable(prefix string) *table {
	const degree = 32
	byKey := func(a, b entry) bool { return a.key < b.key }
	return &table{
		prefix:     prefix,
		root:       strings.TrimSuffix(prefix, "/") + "/",
		records:    btree.NewWithFreeList(degree, byKey, btree.NewFreeList[entry](0)),
		namespaces: map[string]int{},
	}
}

func (t *table) get(key string) *Record {
	e, _ := t.records.Get(entry{key: key})
	return e.Record
}

// apply makes the change, logs it, and wakes the watchers that it concerns.
func (t *table) apply(c change) {
	key := c.last().key
	if c.before == nil {
		t.count(key, +1)
	} else {
		c.before.supersede()
		t.bytes -= c.before.Size()
	}
	if c.after == nil {
		t.count(key, -1)
	} else {
		t.bytes += c.after.Size()
	}
	put(t.records, key, c.after)

	t.history.add(c)
	t.watchers.notify(t, c)
}

// put stores r at key, or empties key if r is nil.
func put(records *tree, key string, r *Record) {
	if r == nil {
		records.Delete(entry{key: key})
	} else {
		records.ReplaceOrInsert(entry{key, r})
	}
}

// directoryOf returns the directory of the namespace that key is in, or "" if it has none.
func (t *table) directoryOf(key string) string {
	slash := strings.IndexByte(key[min(len(t.root), len(key)):], '/')
	if slash < 0 {
		return ""
	}
	return key[:len(t.root)+slash+1]
}

// count adds delta to the size of key's namespace, if it has one.
func (t *table) count(key string, delta int) {
	directory := t.directoryOf(key)
	if directory == "" {
		return
	}
	if size := t.namespaces[directory] + delta; size > 0 {
		t.namespaces[directory] = size
	} else {
		delete(t.namespaces, directory)
	}
}

// size returns the number of records in s, or unknownSize if they would have to
// be counted one by one.
func (t *table) size(s span) int {
	if s == spanOf(t.root, true) {
		return t.records.Len()
	}
	if size, ok := t.namespaces[s.from]; ok && s == spanOf(s.from, true) {
		return size
	}
	return unknownSize
}
