package dump

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
)

// The parsers' errors can quote the text that they stopped at, which may be a password. Only the
// wordings that are known to quote nothing are passed on.
var (
	yamlError   = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	yamlProblem = regexp.MustCompile(`^(did not find |could not find |found |(mapping|block sequence) \w+ are not allowed|` +
		`control characters |(invalid|incomplete) [\w ]*(UTF-8|Unicode)|exceeded max depth|document contains excessive|map merge requires)`)
	jsonProblem = regexp.MustCompile(`exceeded max depth|at start of value|in (literal|number|string)|` +
		`after (object|array) \w+( \(expecting '.'( or '.')?\))?|missing \w+ after object name|object member name must be a string`)
)

// locate moves the YAML parser's error from a line of the piece to one of the file.
func (p piece) locate(err error) error {
	match := yamlError.FindStringSubmatch(err.Error())
	within, _ := strconv.Atoi(match[1])
	line := p.line + max(within-1, 0)
	if line >= p.skipAt {
		line += p.skipped
	}
	problem := match[2]
	switch {
	case yamlProblem.MatchString(problem):
	case strings.HasPrefix(problem, "unknown anchor"):
		problem = "an unquoted value starts with *, but names no anchor"
	case strings.HasPrefix(problem, "anchor "):
		problem = "an anchor's value contains itself"
	case strings.Contains(problem, " map key"):
		problem = "a key is not a string, as in a template that was not rendered"
	default:
		problem = "a value does not fit its tag, or has no form in JSON"
	}
	return &lineError{line, errors.New("malformed YAML: " + problem)}
}

func malformedJSON(err error) error {
	problem := jsonProblem.FindString(err.Error())
	if strings.HasPrefix(err.Error(), "invalid ") || problem == "" {
		problem = strings.TrimSpace("unexpected character " + problem)
	}
	return errors.New("malformed JSON: " + problem)
}
