// Package podscript reads the annotations that tell a simulated node how a Pod behaves.
package podscript

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Prefix is the prefix of every script annotation.
const Prefix = "kinship.dev/"

const knownNames = "exit-code, image-pull, init-exit-code, init-run-time, phase, ready, ready-delay, run-time, " +
	"shutdown-delay and start-delay"

// Script is how a simulated Pod behaves. Its zero value is a Pod with no annotations.
type Script struct {
	// NeverReady keeps running containers from becoming ready.
	NeverReady bool
	// ExitCode, if set, is the exit code of regular containers.
	ExitCode *int32
	// StartDelay is how long containers wait before they run.
	StartDelay time.Duration
	// RunTime, if set, is how long containers run before they end.
	RunTime *time.Duration
	// ShutdownDelay is how long containers take to stop once the Pod is deleted.
	ShutdownDelay time.Duration
	// ReadyDelay is how long containers run before they are ready.
	ReadyDelay time.Duration
	// InitExitCode is the exit code of init containers.
	InitExitCode int32
	// InitRunTime is how long each init container runs.
	InitRunTime time.Duration
	// ImagePullFails keeps containers waiting for their images.
	ImagePullFails bool
	// PhaseUnknown makes the node report the phase Unknown.
	PhaseUnknown bool
}

// Parse returns the script in a Pod's annotations, and a sorted list of warnings about those that
// are malformed or unknown.
func Parse(annotations map[string]string) (Script, []string) {
	var script Script
	var problems []string
	for key, value := range annotations {
		if name, ours := strings.CutPrefix(key, Prefix); ours {
			if problem := script.set(name, value); problem != "" {
				problems = append(problems, fmt.Sprintf("annotation %s=%q is ignored: %s", key, value, problem))
			}
		}
	}
	slices.Sort(problems)
	return script, problems
}

// set applies one annotation, or says why it cannot.
func (s *Script) set(name, value string) (problem string) {
	switch name {
	case "ready":
		if value != "true" && value != "false" {
			return `it must be "true" or "false"`
		}
		s.NeverReady = value == "false"
	case "exit-code":
		var code int32
		code, problem = parseExitCode(value)
		if problem == "" {
			s.ExitCode = &code
		}
	case "init-exit-code":
		s.InitExitCode, problem = parseExitCode(value)
	case "init-run-time":
		s.InitRunTime, problem = parseDuration(value)
	case "ready-delay":
		s.ReadyDelay, problem = parseDuration(value)
	case "start-delay":
		s.StartDelay, problem = parseDuration(value)
	case "shutdown-delay":
		s.ShutdownDelay, problem = parseDuration(value)
	case "run-time":
		var runTime time.Duration
		runTime, problem = parseDuration(value)
		if problem == "" {
			s.RunTime = &runTime
		}
	case "image-pull":
		s.ImagePullFails, problem = parseWord(value, "fail")
	case "phase":
		s.PhaseUnknown, problem = parseWord(value, "Unknown")
	default:
		return "the known names are " + knownNames
	}
	return problem
}

func parseExitCode(value string) (code int32, problem string) {
	parsed, err := strconv.ParseUint(value, 10, 8)
	if err != nil {
		return 0, "it must be a number from 0 to 255"
	}
	return int32(parsed), ""
}

func parseDuration(value string) (d time.Duration, problem string) {
	d, err := time.ParseDuration(value)
	if err != nil || d < 0 {
		return 0, `it must be a duration such as "1.5s" or "2m", and not negative`
	}
	return d, ""
}

func parseWord(value, word string) (ok bool, problem string) {
	if value != word {
		return false, fmt.Sprintf("it must be %q", word)
	}
	return true, ""
}
