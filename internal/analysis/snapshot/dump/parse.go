package dump

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/base/yamljson"
)

const (
	// batchSize is how much text goes to a worker at once.
	batchSize = 128 << 10
	// deepestList bounds lists within lists, each of which is parsed again.
	deepestList = 8
)

// value is a document, or an item of a list. The cutter sets isArray, isCut, items and lastLine
// before it submits the value, and a worker sets the rest.
type value struct {
	isArray bool
	// isCut means that the value's items were taken out of its text.
	isCut bool
	items []*value
	// line is where the value starts. lastLine is where a YAML document ends.
	line, lastLine int

	// object is set for a mapping, and list too if that has items and no name.
	object   *snapshot.Object
	list     *listHead
	isScalar bool
	// malformed is a syntax error. invalid is an error in a field, which matters only if the value is an object.
	malformed, invalid error
}

// listHead is the fields of a list other than its items.
type listHead struct {
	Items jsontext.Value `json:"items"`
	// Record is set in a snapshot file.
	Record jsontext.Value `json:"kinship"`
}

// piece is text that parses by itself.
type piece struct {
	text   []byte
	isYAML bool
	// line is where the text starts in the file. The text omits skipped lines of the file, starting at line skipAt.
	line, skipAt, skipped int
	into                  *value
}

// parser parses pieces on every processor.
type parser struct {
	batches chan []piece
	workers sync.WaitGroup
	batch   []piece
	size    int
}

func startParser(keep snapshot.Keep) *parser {
	workers := runtime.GOMAXPROCS(0)
	p := &parser{batches: make(chan []piece, workers)}
	for range workers {
		p.workers.Go(func() {
			decoder := snapshot.NewDecoder(keep)
			for batch := range p.batches {
				for _, next := range batch {
					next.parse(decoder)
				}
			}
		})
	}
	return p
}

func (p *parser) add(next piece) {
	p.batch, p.size = append(p.batch, next), p.size+len(next.text)
	if p.size >= batchSize {
		p.batches <- p.batch
		p.batch, p.size = nil, 0
	}
}

// wait returns once every piece is parsed, and the workers have ended.
func (p *parser) wait() {
	p.batches <- p.batch
	close(p.batches)
	p.workers.Wait()
}

func (p piece) parse(decoder *snapshot.Decoder) {
	v, text := p.into, p.text
	v.line = p.line
	if p.isYAML {
		var err error
		if text, err = toJSON(text); err != nil {
			v.malformed = p.locate(err)
			return
		}
	}
	if v.isArray && string(text) != "null" {
		v.malformed = &lineError{v.lastLine, errors.New("malformed YAML: something follows the list")}
		return
	}
	v.fill(decoder, text, 0)
	// The items of a list that was cut are pieces of their own.
	if !v.isCut && v.hasMisfit() {
		p.parseQuoted(decoder)
	}
}

// parseQuoted parses the piece again with quotes around its strings. If that fails, the first result stands.
func (p piece) parseQuoted(decoder *snapshot.Decoder) {
	text, err := quoteStrings(p.text)
	if err == nil {
		text, err = toJSON(text)
	}
	if err == nil {
		p.into.items = nil
		p.into.fill(decoder, text, 0)
	}
}

func toJSON(document []byte) ([]byte, error) {
	text, err := yamljson.Convert(document)
	return unescapeRedacted(text), err
}

func (v *value) hasMisfit() bool {
	return v.invalid != nil || slices.ContainsFunc(v.items, (*value).hasMisfit)
}

func (v *value) fill(decoder *snapshot.Decoder, text jsontext.Value, depth int) {
	switch text.Kind() {
	case 'n':
	case '[':
		v.isArray = true
		v.fillItems(decoder, text, depth)
	case '{':
		v.object, v.invalid = decoder.Decode(text)
		if v.object.Name != "" {
			return
		}
		var head listHead
		if json.Unmarshal(text, &head, snapshot.Lenient) != nil || !v.isCut && head.Items.Kind() != '[' && head.Items.Kind() != 'n' {
			return
		}
		v.fillItems(decoder, head.Items, depth)
		v.list, head.Items = &head, nil
	default:
		v.isScalar = true
	}
}

// fillItems parses the items of a list that the cutter left whole.
func (v *value) fillItems(decoder *snapshot.Decoder, array jsontext.Value, depth int) {
	var items []jsontext.Value
	if len(array) == 0 || json.Unmarshal(array, &items, snapshot.Lenient) != nil {
		return
	}
	if depth == deepestList {
		v.malformed = &lineError{v.line, fmt.Errorf("lists are nested deeper than the limit of %d", deepestList)}
		return
	}
	for _, text := range items {
		item := &value{line: v.line}
		item.fill(decoder, text, depth+1)
		v.items, v.malformed = append(v.items, item), cmp.Or(v.malformed, item.malformed)
	}
}
