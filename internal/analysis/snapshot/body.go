package snapshot

import (
	"slices"

	"github.com/klauspost/compress/s2"
)

// body is an object's JSON, without its kind and metadata. Objects of one kind are similar, so most are compressed with an
// earlier one, the model, as the dictionary.
type body struct {
	packed []byte
	model  *s2.Dict
}

func (b body) held() bool { return b.packed != nil }

func (b body) json() []byte {
	if b.model == nil {
		return b.packed
	}
	text, err := b.model.Decode(nil, b.packed)
	if err != nil {
		panic(err) // Only pack writes these bytes.
	}
	return text
}

// A model costs about 32 KiB, so a kind gets its first one only once it has many objects.
const (
	firstModel    = 32
	bodiesAModel  = 1024
	leastPackable = 64
)

// packer compresses the bodies of one kind.
type packer struct {
	count   int
	model   *s2.Dict
	scratch []byte
}

func (p *packer) pack(text []byte) body {
	if len(text) < leastPackable {
		return body{packed: slices.Clone(text)}
	}
	if p.count++; p.count%bodiesAModel == firstModel {
		p.model = s2.MakeDict(slices.Clone(text), nil)
	}
	if p.model == nil {
		return body{packed: slices.Clone(text)}
	}
	p.scratch = p.model.Encode(p.scratch[:cap(p.scratch)], text)
	return body{packed: slices.Clone(p.scratch), model: p.model}
}
