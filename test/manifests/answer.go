package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/json"
)

const panicked = "the handler panicked"

// answer is a server's response to a manifest.
type answer struct {
	accepted bool
	// facts has an accepted object's values by path, or else the code and the fields that the errors name.
	facts map[string]string
	// reasons has a rejection's messages, under the same keys.
	reasons map[string]string
}

func ask(ctx context.Context, s *server, t *trial) (answer, error) {
	manifest := t.manifest
	method, path, body := http.MethodPost, t.seed.path, encode(manifest)
	if t.seed.stored != nil {
		method, path, body = http.MethodPut, strings.TrimSuffix(path+"/"+t.part, "/"), t.seed.addressed(manifest, s)
	}
	code, reply, err := s.send(ctx, method, path+"?dryRun=All", body)
	if err != nil && strings.Contains(err.Error(), "INTERNAL_ERROR") {
		return refusal(0, object{"message": panicked}), nil
	}
	if err != nil {
		return answer{}, fmt.Errorf("manifest %d: %w", t.number, err)
	}
	var obj object
	if json.Unmarshal(reply, &obj) != nil {
		obj = object{"message": string(reply)} // A handler that panics answers in plain text.
	}
	if code >= http.StatusMultipleChoices {
		return refusal(code, obj), nil
	}
	a := answer{accepted: true, facts: map[string]string{}}
	sortUnordered(obj)
	flatten("", obj, a.facts)
	a.maskRandom(obj, manifest)
	return a, nil
}

// sortUnordered sorts the lists whose order comes from a map or from the clock.
func sortUnordered(obj object) {
	for _, rules := range []string{"resourceRules", "nonResourceRules"} {
		slices.SortFunc(dig[[]any](obj, "status", rules), func(a, b any) int { return bytes.Compare(encode(a), encode(b)) })
	}
	slices.SortStableFunc(dig[[]any](obj, "metadata", "managedFields"), func(a, b any) int {
		return strings.Compare(dig[string](a, "subresource"), dig[string](b, "subresource"))
	})
}

func refusal(code int, status object) answer {
	a := answer{facts: map[string]string{"code": strconv.Itoa(code)}, reasons: map[string]string{"code": dig[string](status, "message")}}
	for _, cause := range dig[[]any](status, "details", "causes") {
		name := "field " + dig[string](cause, "field")
		a.facts[name] = "named"
		a.reasons[name] += dig[string](cause, "message") + " "
	}
	return a
}

func flatten(path string, value any, into map[string]string) {
	obj, _ := value.(object)
	list, _ := value.([]any)
	for key, member := range obj {
		flatten(path+"."+key, member, into)
	}
	for i, item := range list {
		flatten(path+"["+strconv.Itoa(i)+"]", item, into)
	}
	if len(obj)+len(list) == 0 {
		into[path] = string(encode(value))
	}
}

var (
	allocated   = regexp.MustCompile(`^\.spec\.(clusterIP|clusterIPs\[0\]|healthCheckNodePort|ports\[\d+\]\.nodePort)$`)
	uid         = regexp.MustCompile(`^"\w{8}(-\w{4}){3}-\w{12}"$`)
	tokenVolume = regexp.MustCompile(`^"kube-api-access-\w{5}"$`)
)

// maskRandom hides random values and timestamps, unless the request gave them.
func (a answer) maskRandom(obj, manifest object) {
	name := string(encode(dig[string](obj, "metadata", "name")))
	generated := dig[string](manifest, "metadata", "name") == "" && dig[string](manifest, "metadata", "generateName") != ""
	for path, value := range a.facts {
		switch {
		case path == ".metadata.resourceVersion":
			a.facts[path] = "a version"
		case uid.MatchString(value):
			a.facts[path] = "a UID"
		case generated && value == name:
			a.facts[path] = value[:max(0, len(value)-6)] + "…"
		case isRecent(value):
			a.facts[path] = "now"
		case tokenVolume.MatchString(value):
			a.facts[path] = "kube-api-access-…"
		case allocated.MatchString(path) && !isAskedFor(path, value, manifest):
			a.facts[path] = "allocated"
		}
	}
}

func isAskedFor(path, value string, manifest object) bool {
	asked := map[string]string{}
	flatten("", manifest, asked)
	if strings.HasPrefix(path, ".spec.clusterIP") {
		return value == asked[".spec.clusterIP"] || value == asked[".spec.clusterIPs[0]"]
	}
	return value == asked[path]
}

func isRecent(value string) bool {
	if !strings.HasSuffix(value, `Z"`) {
		return false
	}
	when, err := time.Parse(`"`+time.RFC3339+`"`, value)
	return err == nil && time.Since(when).Abs() < 24*time.Hour
}
