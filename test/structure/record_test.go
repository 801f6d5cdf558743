package structure

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
)

var record = flag.Bool("record", false, "update the records of the exported API and the flags")

// checkRecord compares a record with the lines that describe the code today. With -record, it adds the new lines, and drops those
// that mayLeave allows.
func checkRecord(t *testing.T, path string, now []string) {
	t.Helper()
	recorded := strings.FieldsFunc(read(t, path), func(r rune) bool { return r == '\n' })
	updated := slices.Clone(now)
	for _, line := range recorded {
		if slices.Contains(now, line) {
			continue
		}
		docs, err := docsHistory()
		if err != nil {
			t.Fatalf("%s has gone or changed; read the history of the docs: %v", line, err)
		}
		switch {
		case !mayLeave(line, read(t, root+"/CHANGELOG.md"), docs):
			name, parent := namesIn(line)
			t.Errorf("the docs showed this, and it has gone or changed: %s\nRestore it, or give the upgrade step in CHANGELOG.md, "+
				"on a line that names %s and %s.", line, parent, name)
			updated = append(updated, line)
		case !*record:
			t.Errorf("this has gone or changed, and may; run go test ./test/structure -record: %s", line)
		}
	}
	for _, line := range now {
		if !slices.Contains(recorded, line) && !*record {
			t.Errorf("this is new; if users are meant to have it, run go test ./test/structure -record: %s", line)
		}
	}
	if *record {
		slices.Sort(updated)
		if err := os.WriteFile(path, []byte(strings.Join(slices.Compact(updated), "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// docsHistory returns every line that the user docs and the examples ever had. It reads all commits, so that deleting a name from
// the docs does not release it from the promise.
var docsHistory = sync.OnceValues(func() (string, error) {
	shallow, err := exec.Command("git", "-C", root, "rev-parse", "--is-shallow-repository").Output()
	if err != nil || strings.TrimSpace(string(shallow)) != "false" {
		return "", errors.Join(errors.New("this needs a git clone with its full history"), err)
	}
	log := exec.Command("git", "-C", root, "log", "--patch", "--no-color", "--format=", "--", "README.md", "docs", "examples")
	patches, err := log.Output()
	if err != nil {
		return "", fmt.Errorf("git log: %w", err)
	}
	return string(patches), nil
})

// mayLeave reports whether a line may leave a record: the docs never had its name, or the changelog's newest section has a line with
// both the name and its parent.
func mayLeave(line, changelog, docs string) bool {
	name, parent := namesIn(line)
	if !hasWord(docs, name) {
		return true
	}
	_, newest, _ := strings.Cut(changelog, "\n## ")
	newest, _, _ = strings.Cut(newest, "\n## ")
	return slices.ContainsFunc(strings.Split(newest, "\n"), func(entry string) bool { return hasWord(entry, name) && hasWord(entry, parent) })
}

// namesIn returns the name that users type for a record's line, and the command, type or package that it belongs to.
func namesIn(line string) (name, parent string) {
	words := strings.Fields(line)
	switch {
	case len(words) == 1: // "plan"
		return words[0], "kinship"
	case strings.HasPrefix(words[1], "-"): // "plan --cascade string"
		return words[1], words[0]
	}
	qualified := regexp.MustCompile(`^[\w.]+`).FindString(words[1]) // "method kinship.Cluster.Stop func()"
	parts := strings.Split(qualified, ".")
	return parts[len(parts)-1], parts[len(parts)-2]
}

func hasWord(text, word string) bool {
	return regexp.MustCompile(`(^|[^\w-])` + regexp.QuoteMeta(word) + `($|[^\w-])`).MatchString(text)
}

func TestWhatMayLeaveARecord(t *testing.T) {
	const docs = "+kinship plan --cascade=orphan -o json --from-file x\n+kinship tree\n+cluster.Stop()\n+kinship.Start(ctx)\n+kinship.Attach"
	const changelog = "# Changelog\n\n## Unreleased\n\n" +
		"`plan --cascade` has gone.\n`Cluster.Stop` takes a context.\n`kinship tree` has gone.\n" +
		"\n## 1.0\n\n`kinship.Attach` has changed.\n"
	for line, want := range map[string]bool{
		"plan --from stringArray":                 true, // The docs showed only --from-file.
		"plan --cascade string":                   true,
		"why --cascade string":                    false, // The changelog is about another command.
		"plan -o is --output":                     false,
		"tree":                                    true,
		"plan":                                    false,
		"method kinship.Cluster.Stop func()":      true,
		"method kinship.Attachment.Stop func()":   false,
		"func kinship.Start(ctx context.Context)": false,
		"func kinship.Attach()":                   false, // That entry belongs to an earlier release.
		"const ownership.Retry ownership.Op = 1":  true,
	} {
		if got := mayLeave(line, changelog, docs); got != want {
			t.Errorf("%s: got %t, want %t", line, got, want)
		}
	}
}
