package envtest

import (
	"fmt"
	"regexp"
	"strings"
)

// arguments holds each flag's values, in the order given.
type arguments map[string][]string

var joinedVerbosity = regexp.MustCompile(`^-v(\d+)$`)

// parseArguments parses flags without knowing their names. Neither server takes positional arguments, so a word
// after a flag is its value, and a flag with no value is true.
func parseArguments(words []string) (arguments, error) {
	args := arguments{}
	for i := 0; i < len(words); i++ {
		word := joinedVerbosity.ReplaceAllString(words[i], "-v=$1")
		if word == "" {
			continue // envtest's older templates leave these.
		}
		name, value, joined := strings.Cut(strings.TrimLeft(word, "-"), "=")
		switch {
		case word[0] != '-' || name == "":
			return nil, fmt.Errorf("%q is not a flag", word)
		case joined:
		case i+1 < len(words) && words[i+1] != "" && words[i+1][0] != '-':
			i++
			value = words[i]
		default:
			value = "true"
		}
		name = strings.ReplaceAll(name, "_", "-")
		args[name] = append(args[name], value)
	}
	return args, nil
}

func (a arguments) has(name string) bool { return len(a[name]) > 0 }

// takeAll removes a flag, and returns its values.
func (a arguments) takeAll(name string) []string {
	values := a[name]
	delete(a, name)
	return values
}

// take is takeAll for a flag whose last value counts.
func (a arguments) take(name, otherwise string) string {
	if values := a.takeAll(name); len(values) > 0 {
		return values[len(values)-1]
	}
	return otherwise
}

// takeList is takeAll for a flag whose values are lists.
func (a arguments) takeList(name string) []string {
	return splitList(strings.Join(a.takeAll(name), ","))
}

func splitList(text string) []string {
	var items []string
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
