package memory

import (
	"unique"

	"google.golang.org/protobuf/encoding/protowire"

	"kinship.dev/kinship/internal/base/protodelta"
)

const (
	// A value below minPackedBytes has too little to share.
	minPackedBytes = 4 << 10
	minPieceBytes  = 512
	// pieceDepth reaches a container's variables, and the paths in an entry of managedFields.
	pieceDepth = 2
)

// packed is a stored value. Its large protobuf fields are interned, since the versions of one object, and the Pods of one
// template, have most of them in common. Any other value is packed without loss too, but shares nothing.
type packed struct {
	rest   []byte
	pieces []piece
}

// piece is text that was cut out of a value, and belongs before rest[at].
type piece struct {
	at   int
	text unique.Handle[string]
}

func pack(value []byte) packed {
	if len(value) < minPackedBytes {
		return packed{rest: value}
	}
	var p packed
	p.addMessage(value, pieceDepth)
	if p.pieces == nil {
		return packed{rest: value}
	}
	p.rest = append([]byte(nil), p.rest...) // This drops the spare capacity.
	return p
}

func (p *packed) addMessage(message []byte, depth int) {
	for run := protodelta.NextRun(message); run.Count > 0; run = protodelta.NextRun(message) {
		switch isLarge := len(run.Bytes)/run.Count >= minPieceBytes; {
		case isLarge && depth > 0 && run.Type == protowire.BytesType:
			p.addEach(run.Bytes, depth-1)
		case len(run.Bytes) >= minPieceBytes:
			p.pieces = append(p.pieces, piece{len(p.rest), unique.Make(string(run.Bytes))})
		default:
			p.rest = append(p.rest, run.Bytes...)
		}
		message = message[len(run.Bytes):]
	}
	p.rest = append(p.rest, message...)
}

func (p *packed) addEach(run []byte, depth int) {
	for len(run) > 0 {
		content, rest := protodelta.NextContent(run)
		p.rest = append(p.rest, run[:len(run)-len(rest)-len(content)]...)
		p.addMessage(content, depth)
		run = rest
	}
}

func (p packed) size() int {
	size := len(p.rest)
	for _, cut := range p.pieces {
		size += len(cut.text.Value())
	}
	return size
}

func (p packed) bytes() []byte {
	if p.pieces == nil {
		return p.rest
	}
	value, from := make([]byte, 0, p.size()), 0
	for _, cut := range p.pieces {
		value, from = append(append(value, p.rest[from:cut.at]...), cut.text.Value()...), cut.at
	}
	return append(value, p.rest[from:]...)
}
