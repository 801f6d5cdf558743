// Package faults does to one client of an API server what real Kubernetes can do to it: it fails requests, loses replies, holds
// back watches and serves stale lists.
package faults

import (
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
)

// Kind is what a fault does.
type Kind string

// The kinds of fault. docs/explore.md describes them.
const (
	Crash     Kind = "crash"
	LostReply Kind = "lost-reply"
	Error     Kind = "error"
	Lag       Kind = "lag"
	Skip      Kind = "skip"
	Rewind    Kind = "rewind"
)

// Kinds returns every kind of fault.
func Kinds() []Kind { return []Kind{Crash, LostReply, Error, Lag, Skip, Rewind} }

// ParseKind returns the kind of that name.
func ParseKind(name string) (Kind, error) {
	if !slices.Contains(Kinds(), Kind(name)) {
		return "", fmt.Errorf("%q is not a fault: choose from crash, lost-reply, error, lag, skip and rewind", name)
	}
	return Kind(name), nil
}

// settings returns the names of the settings that a kind takes.
func (k Kind) settings() []string {
	switch k {
	case Rewind:
		return []string{"resource", "resourceVersion"}
	case Lag, Skip:
		return []string{"event", "resource", "namespace", "name", "nth"}
	case Error:
		return []string{"verb", "resource", "namespace", "name", "nth", "status"}
	default:
		return []string{"verb", "resource", "namespace", "name", "nth"}
	}
}

// A Fault says what happens, and at which request or watch event. An empty field matches anything.
type Fault struct {
	Kind Kind
	// Verb selects a request. Event selects a watch event: added, modified or deleted.
	Verb, Event string
	// Resource is like "secrets", "jobs", "jobs.batch" or "jobs.batch/status".
	Resource string
	// Namespace and Name are patterns, as for path.Match.
	Namespace, Name string
	// Nth counts the matches from 1, since the fault was armed. Zero means 1.
	Nth int
	// Status is 409 or 500, for an Error. Zero means 500.
	Status int
	// ResourceVersion is the state that a Rewind serves.
	ResourceVersion uint64
}

// Parse reads a fault such as "crash verb=create resource=secrets name=db-*".
func Parse(text string) (f Fault, err error) {
	words := strings.Fields(text)
	if len(words) == 0 {
		return f, errors.New(`the fault is empty: give one such as "crash verb=create resource=secrets"`)
	}
	if f.Kind, err = ParseKind(words[0]); err != nil {
		return f, err
	}
	for _, word := range words[1:] {
		name, value, _ := strings.Cut(word, "=")
		if !slices.Contains(f.Kind.settings(), name) || value == "" {
			return f, fmt.Errorf("%q is not a setting of %s, which takes NAME=VALUE for %s", word, f.Kind, strings.Join(f.Kind.settings(), ", "))
		}
		if err := f.set(name, value); err != nil {
			return f, fmt.Errorf("%q: %w", word, err)
		}
	}
	return f, f.check()
}

func (f *Fault) set(name, value string) (err error) {
	switch name {
	case "verb":
		f.Verb, err = oneOf(value, "get", "list", "watch", "create", "update", "patch", "delete", "deletecollection")
	case "event":
		f.Event, err = oneOf(value, "added", "modified", "deleted")
	case "resource":
		f.Resource = value
	case "namespace":
		f.Namespace = value
		_, err = path.Match(value, "")
	case "name":
		f.Name = value
		_, err = path.Match(value, "")
	case "status":
		_, err = oneOf(value, "409", "500")
		f.Status, _ = strconv.Atoi(value)
	case "nth":
		if f.Nth, err = strconv.Atoi(value); err != nil || f.Nth < 1 {
			return errors.New("it must be a number from 1")
		}
	case "resourceVersion":
		if f.ResourceVersion, err = strconv.ParseUint(value, 10, 64); err != nil {
			return errors.New("it must be the resourceVersion of an object or a list")
		}
	}
	return err
}

func oneOf(value string, choices ...string) (string, error) {
	if !slices.Contains(choices, value) {
		return "", fmt.Errorf("choose from %s", strings.Join(choices, ", "))
	}
	return value, nil
}

// check refuses a fault that could never fire.
func (f Fault) check() error {
	switch {
	case f.Kind == Rewind && f.ResourceVersion == 0:
		return errors.New("rewind needs the resourceVersion to go back to")
	case (f.Kind == Crash || f.Kind == LostReply) && f.Verb != "" && !isWrite(f.Verb):
		return fmt.Errorf("%s follows a write, and %s is a read", f.Kind, f.Verb)
	case f.Status == http.StatusConflict && !slices.Contains([]string{"", "update", "patch"}, f.Verb):
		return errors.New("only an update or a patch can get a conflict")
	}
	return nil
}

// String returns the fault as Parse reads it.
func (f Fault) String() string {
	words := []string{string(f.Kind)}
	for _, setting := range [][2]string{
		{"verb", f.Verb}, {"event", f.Event}, {"resource", f.Resource}, {"namespace", f.Namespace}, {"name", f.Name},
	} {
		if setting[1] != "" {
			words = append(words, setting[0]+"="+setting[1])
		}
	}
	if f.Nth > 1 {
		words = append(words, "nth="+strconv.Itoa(f.Nth))
	}
	if f.Status != 0 {
		words = append(words, "status="+strconv.Itoa(f.Status))
	}
	if f.ResourceVersion != 0 {
		words = append(words, "resourceVersion="+strconv.FormatUint(f.ResourceVersion, 10))
	}
	return strings.Join(words, " ")
}

// MatchesResource reports whether the fault's resource, whose group is optional, is the given one, which has its group.
func (f Fault) MatchesResource(resource string) bool {
	if f.Resource == "" {
		return !IsBackground(resource)
	}
	qualified, subresource, _ := strings.Cut(resource, "/")
	plural, _, _ := strings.Cut(qualified, ".")
	return f.Resource == resource || f.Resource == path.Join(plural, subresource)
}

func (f Fault) matchesTarget(t Target) bool {
	return f.MatchesResource(t.Resource) && matchesPattern(f.Namespace, t.Namespace) && matchesPattern(f.Name, t.Name)
}

func matchesPattern(pattern, name string) bool {
	matched, _ := path.Match(pattern, name) // Parse has checked it.
	return matched || pattern == ""
}

func (f Fault) matchesRequest(r *Request) bool {
	return (f.Verb == "" || f.Verb == r.Verb) && (f.Status != http.StatusConflict || r.Conditional) && f.matchesTarget(r.Target)
}

// MatchesEvent reports whether the event is one of those that Nth counts.
func (f Fault) MatchesEvent(e Event) bool {
	return (f.Event == "" || f.Event == e.Type) && f.matchesTarget(e.Target)
}
