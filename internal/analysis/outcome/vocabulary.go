package outcome

import (
	"cmp"
	"maps"
	"regexp"
	"strings"
)

const (
	uuidText   = `[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`
	uuidDashes = 4
)

var (
	uuidPattern = regexp.MustCompile(uuidText)
	// A random part may have punctuation of its own, so that it makes several wildcards in a row.
	wildcardsPattern = regexp.MustCompile(`\*([-_]*\*)+`)
)

// A vocabulary has the words of names and field paths that every run has had. Any other word is taken to be random.
type vocabulary map[string]bool

func isPunctuation(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9')
}

func learnVocabulary(states []State, ignore Ignore) (common vocabulary) {
	for _, state := range states {
		words := vocabulary{}
		for _, obj := range state.Objects {
			words.add(obj.GetNamespace())
			words.add(cmp.Or(generatedPrefix(obj), obj.GetName()))
			if !obj.Untouched && !obj.Gone && !ignore.Skips(obj) {
				for _, l := range ignore.leavesOf(obj) {
					words.add(l.path)
				}
			}
		}
		if common == nil {
			common = words
		}
		maps.DeleteFunc(common, func(word string, _ bool) bool { return !words[word] })
	}
	return common
}

// generatedPrefix returns the object's generateName, if the server has made its name from that.
func generatedPrefix(obj *Object) string {
	const suffixLength, longestName = 5, 63
	prefix := obj.GetGenerateName()
	if len(obj.GetName()) == min(len(prefix)+suffixLength, longestName) {
		return prefix
	}
	return "" // A StatefulSet's Pods have a generateName too.
}

func (v vocabulary) add(text string) {
	for word := range strings.FieldsFuncSeq(text, isPunctuation) {
		v[word] = true
	}
}

// generalize returns the text with "*" for each random part.
func (v vocabulary) generalize(text string) string {
	if strings.Count(text, "-") >= uuidDashes {
		text = uuidPattern.ReplaceAllLiteralString(text, "*")
	}
	var general strings.Builder
	for text != "" {
		end := strings.IndexFunc(text, isPunctuation)
		if end < 0 {
			end = len(text)
		}
		if end == 0 || v[text[:end]] {
			end = max(end, 1)
			general.WriteString(text[:end])
		} else {
			general.WriteByte('*')
		}
		text = text[end:]
	}
	if strings.Count(general.String(), "*") < 2 {
		return general.String()
	}
	return wildcardsPattern.ReplaceAllLiteralString(general.String(), "*")
}
