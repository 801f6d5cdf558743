package outcome

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A leaf is one value of an object. The items of a list have the same path, unless they have a type or a name.
type leaf struct{ path, value string }

const (
	someTime = "<a time>"
	// behind is the value of an observedGeneration that is not the object's generation. A current one has no leaf.
	behind = "<an earlier generation>"
)

// timePattern matches a date with a time of day, and a Unix time in seconds or finer.
var timePattern = regexp.MustCompile(
	`\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z| ?[+-]\d\d:?\d\d)?( [A-Z]{3,4})?( m=\+[\d.]+)?|^(1[6-9]|2\d)\d{8}(\d{3}){0,3}(\.\d+)?$`)

// isIncidental is true of the fields that say which object it is, or by which path it came to its state.
func isIncidental(path string) bool {
	switch path {
	case "apiVersion", "kind", "metadata.name", "metadata.uid", "metadata.resourceVersion", "metadata.generation",
		"metadata.creationTimestamp", "metadata.managedFields", "metadata.deletionGracePeriodSeconds",
		"metadata.labels.pod-template-generation", "metadata.annotations.deprecated.daemonset.template.generation",
		"metadata.annotations.deployment.kubernetes.io/revision", "spec.claimRef.resourceVersion":
		return true
	}
	return false
}

// leavesOf returns an object's values, with its times masked and a Secret's data decoded. It leaves out empty ones.
func (ignore Ignore) leavesOf(obj *Object) []leaf {
	var body map[string]any
	decoder := json.NewDecoder(bytes.NewReader(obj.JSON()))
	decoder.UseNumber()
	_ = decoder.Decode(&body) // The cluster has stored it.
	if status, ok := body["status"].(map[string]any); ok && obj.is("Node") {
		// These follow from where the scheduler happens to put Pods.
		for _, name := range []string{"volumesInUse", "volumesAttached", "images"} {
			delete(status, name)
		}
	}
	metadata, _ := body["metadata"].(map[string]any)
	f := flattener{ignored: ignore.fieldsOf(obj), generation: fmt.Sprint(metadata["generation"]), isSecret: obj.is("Secret")}
	for name, value := range body {
		f.add(name, value)
	}
	slices.SortFunc(f.leaves, func(a, b leaf) int { return strings.Compare(a.path+"\x00"+a.value, b.path+"\x00"+b.value) })
	return f.leaves
}

type flattener struct {
	ignored    []string
	generation string
	isSecret   bool
	leaves     []leaf
}

func (f *flattener) add(path string, value any) {
	if isIncidental(path) || slices.Contains(f.ignored, path) {
		return
	}
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			f.add(path+"."+name, member)
		}
	case []any:
		for _, item := range value {
			f.add(path+"["+keyOf(item)+"]", item)
		}
	case string:
		if f.isSecret && strings.HasPrefix(path, "data.") {
			decoded, _ := base64.StdEncoding.DecodeString(value) // The cluster has encoded it.
			value = string(decoded)
		}
		f.addText(path, value)
	case json.Number:
		f.addText(path, value.String())
	case bool:
		f.addText(path, strconv.FormatBool(value))
	}
}

func (f *flattener) addText(path, text string) {
	const shortestTime = 10
	switch {
	case text == "":
		return
	case strings.HasSuffix(path, ".observedGeneration") && text == f.generation:
		return
	case strings.HasSuffix(path, ".observedGeneration"):
		text = behind
	case len(text) >= shortestTime && strings.ContainsAny(text, "12"):
		text = timePattern.ReplaceAllLiteralString(text, someTime)
	}
	f.leaves = append(f.leaves, leaf{path, text})
}

func keyOf(item any) string {
	members, _ := item.(map[string]any)
	for _, name := range []string{"name", "type"} {
		if key, ok := members[name].(string); ok {
			return key
		}
	}
	return ""
}

// Fingerprint returns a hash of an object that a write changes only if it changes more than times and ignored fields.
func (ignore Ignore) Fingerprint(obj *Object) uint64 {
	hash := fnv.New64a()
	for _, l := range ignore.leavesOf(obj) {
		_, _ = hash.Write([]byte(l.path + "\x00" + l.value + "\x00")) // A hash takes every write.
	}
	return hash.Sum64()
}
