package kinds_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// describe writes a refusal as its causes, and an object as its difference from the one sent.
func describe(sent object, a answer) []string {
	lines := []string{fmt.Sprint(a.code)}
	switch {
	case !a.ok():
		return describeRefusal(a)
	case at[string](a.body, "kind") == "Status":
		lines[0] += " Status"
	default:
		lines = append(lines, difference(leaves(sent), leaves(a.body))...)
	}
	for _, warning := range slices.Sorted(slices.Values(a.warnings)) {
		lines = append(lines, "warning: "+steady(warning))
	}
	return lines
}

func describeRefusal(a answer) []string {
	head := fmt.Sprint(a.code, " ", at[string](a.body, "reason"))
	causes := map[string]string{}
	for _, item := range at[[]any](a.body, "details.causes") {
		cause := item.(object)
		key := at[string](cause, "field") + ": " + strings.TrimPrefix(at[string](cause, "reason"), "FieldValue")
		if message := at[string](cause, "message"); causes[key] == "" || message < causes[key] {
			causes[key] = message
		}
	}
	if len(causes) == 0 {
		return []string{head + comment(at[string](a.body, "message"))}
	}
	lines := []string{head}
	for _, key := range slices.Sorted(maps.Keys(causes)) {
		lines = append(lines, shorten(key, 200)+comment(causes[key]))
	}
	return lines
}

// preamble is the part of a cause's message that repeats its type and the value sent.
var preamble = regexp.MustCompile(`^(Required value|Forbidden|Too long|` +
	`(Invalid|Unsupported|Duplicate) value: ("(\\.|[^"\\])*"|[\[{].*[\]}]|[^:]*))(: |$)`)

func comment(message string) string {
	message = preamble.ReplaceAllString(strings.ReplaceAll(message, "\n", " "), "")
	if message == "" {
		return ""
	}
	return "  # " + shorten(steady(message), 130)
}

func shorten(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit]) + "…"
	}
	return text
}

func difference(sent, got map[string]string) []string {
	var lines []string
	for path, value := range got {
		if sent[path] != value {
			lines = append(lines, path+" = "+shorten(value, 600))
		}
	}
	for path, value := range sent {
		// JSON leaves out most zero values, whatever the server did with them.
		if _, kept := got[path]; !kept && !slices.Contains([]string{`""`, "0", "false"}, value) {
			lines = append(lines, path+" dropped")
		}
	}
	slices.Sort(lines)
	return lines
}

// leaves returns the values in an object by path, without those that differ between two clusters.
// An empty object counts as a value only where it means something other than absence.
func leaves(obj object) map[string]string {
	found := map[string]string{}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		if unsteadyPath.MatchString(path) {
			return
		}
		switch value := value.(type) {
		case object:
			if len(value) == 0 && meaningfulWhenEmpty.MatchString(path) {
				found[path] = "{}"
			}
			for key, item := range value {
				walk(strings.TrimPrefix(path+"."+key, "."), item)
			}
		case []any:
			for i, item := range slices.DeleteFunc(slices.Clone(value), func(item any) bool { return admitted.MatchString(compact(item)) }) {
				walk(fmt.Sprintf("%s[%d]", path, i), item)
			}
		case nil:
		default:
			found[path] = steady(compact(value))
			if nodePortPath.MatchString(path) {
				found[path] = nodePort.ReplaceAllString(found[path], "PORT")
			}
		}
	}
	walk("", obj)
	for path, value := range found {
		if slices.Contains(admittedValues, path+"="+value) && at[string](obj, "kind") != "PriorityClass" {
			delete(found, path)
		}
	}
	return found
}

var (
	unsteadyPath = regexp.MustCompile(`^(apiVersion|kind|metadata\.(namespace|uid|resourceVersion|creationTimestamp|managedFields)|` +
		`spec\.(username|uid|groups|extra))$`)
	meaningfulWhenEmpty = regexp.MustCompile(`([sS]elector|securityContext|emptyDir|rollingUpdate)$`)
	nodePortPath        = regexp.MustCompile(`[nN]odePort$`)

	// admitted matches the list items that admission plugins add, and admittedValues are their fields.
	admitted = regexp.MustCompile(`^"kubernetes.io/(pv|pvc|vac)-protection"$` +
		`|^\{"effect":"No\w+","key":"node.kubernetes.io/(not-ready|unreachable)"(,"operator":"Exists","tolerationSeconds":300)?\}$` +
		`|^\{("mountPath":"[^"]*",)?"name":"kube-api-access-`)
	admittedValues = []string{
		`spec.priority=0`, `spec.preemptionPolicy="PreemptLowerPriority"`,
		`spec.serviceAccount="default"`, `spec.serviceAccountName="default"`, `spec.storageClassName="standard"`,
	}

	// Scripts write times before 2020, so that those stay apart from the server's.
	recentTime = regexp.MustCompile(`20[2-9]\d-\d\d-\d\dT[\d:.]+Z`)
	uid        = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	clusterIP  = regexp.MustCompile(`\b10\.96\.\d+\.\d+\b`)
	nodePort   = regexp.MustCompile(`\b3[012]\d\d\d\b`)
	age        = regexp.MustCompile(`\b(\d+[smhdy]){1,2}\b`)
)

// steady replaces what the server chose by a word for it.
func steady(text string) string {
	text = recentTime.ReplaceAllString(text, "NOW")
	text = uid.ReplaceAllString(text, "UID")
	return clusterIP.ReplaceAllString(text, "IP")
}

// describeTable writes a one-row table with a line for each column.
func describeTable(a answer) []string {
	if !a.ok() {
		return describeRefusal(a)
	}
	cells := at[[]any](at[[]any](a.body, "rows")[0].(object), "cells")
	var lines []string
	for i, item := range at[[]any](a.body, "columnDefinitions") {
		column := item.(object)
		name, form := at[string](column, "name"), at[string](column, "type")
		if fmt.Sprint(column["priority"]) != "0" {
			form += ", wide"
		}
		cell := nodePort.ReplaceAllString(steady(compact(cells[i])), "PORT")
		isTimeColumn := name == "Age" || name == "Duration" || strings.HasPrefix(name, "Last ") || strings.HasSuffix(name, " Seen")
		if isTimeColumn || strings.Contains(cell, " ago)") {
			cell = age.ReplaceAllString(cell, "AGE")
		}
		lines = append(lines, fmt.Sprintf("%s (%s): %s", name, form, cell))
	}
	return lines
}
