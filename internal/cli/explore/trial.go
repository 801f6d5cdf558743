package explore

import (
	"fmt"
	"strconv"
	"strings"

	"kinship.dev/kinship/internal/apiserver/faults"
)

// atEnd stands for the end of the test, where a step is expected.
const atEnd = 0

// A Trial is the fault of one run, and its place in the test. The test's nth stored write begins step n, and step 0 is the
// operator's start.
//
// For a rewind, the Fault selects a watch event, as that of a lag does. The operator restarts on the state just before it.
type Trial struct {
	faults.Fault
	// Step is the step just before which the fault is armed.
	Step int
	// At is the step just before which a rewind restarts the operator, or atEnd.
	At int
	// Alone rewinds only the event's resource.
	Alone bool
}

// ParseTrial reads what String writes.
func ParseTrial(text string) (t Trial, err error) {
	var words []string
	for word := range strings.FieldsSeq(text) {
		switch name, value, _ := strings.Cut(word, "="); name {
		case "step":
			t.Step, err = strconv.Atoi(value)
		case "at":
			t.At, err = strconv.Atoi(value)
		case "alone":
			t.Alone, err = strconv.ParseBool(value)
		default:
			words = append(words, word)
		}
		if err != nil || t.Step < 0 || t.At < 0 {
			return t, fmt.Errorf("%q: step and at take a number from 0, and alone takes true or false", word)
		}
	}
	isRewind := len(words) > 0 && words[0] == string(faults.Rewind)
	if isRewind {
		words[0] = string(faults.Lag)
	}
	if t.Fault, err = faults.Parse(strings.Join(words, " ")); err != nil && isRewind {
		return t, fmt.Errorf("a rewind selects its event as a lag does: %w", err)
	}
	if isRewind {
		t.Kind = faults.Rewind
	}
	return t, err
}

func (t Trial) String() string {
	text := t.Fault.String() + " step=" + strconv.Itoa(t.Step)
	if t.At != atEnd {
		text += " at=" + strconv.Itoa(t.At)
	}
	if t.Alone {
		text += " alone=true"
	}
	return text
}

// rewindTo returns the fault that serves a past revision, for a trial that is a rewind.
func (t Trial) rewindTo(revision uint64) faults.Fault {
	fault := faults.Fault{Kind: faults.Rewind, ResourceVersion: revision}
	if t.Alone {
		fault.Resource = t.Resource
	}
	return fault
}
