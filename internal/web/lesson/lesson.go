// Package lesson plays lessons about ownership, each on a throw-away cluster of its own. A lesson is a YAML
// file in lessons/: docs/page.md gives the format.
package lesson

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"sigs.k8s.io/yaml"
)

//go:embed lessons/*.yaml
var files embed.FS

// Lesson is one file. The strings of its pages and actions are templates, filled in from the cluster.
type Lesson struct {
	// ID is the file's name, without its number and extension.
	ID    string `json:"-"`
	Title string `json:"title"`
	// Namespace is where the lesson plays.
	Namespace string   `json:"namespace"`
	Setup     []Action `json:"setup"`
	Pages     []Page   `json:"pages"`
}

// Page is a few lines about what the cluster now holds and, on all but the last, the next thing to do.
type Page struct {
	Text string `json:"text"`
	Show Show   `json:"show"`
	// Do is the label of the button that performs the Actions.
	Do      string   `json:"do"`
	Actions []Action `json:"actions"`
}

// Show is the view with which a page opens.
type Show struct {
	// View is one of the web page's, by default the graph. Object is its subject, as TYPE/NAME.
	View   string `json:"view,omitempty"`
	Object string `json:"object,omitempty"`
	Links  bool   `json:"links,omitempty"`
}

// All returns the lessons in their order.
func All() ([]*Lesson, error) {
	names, _ := fs.Glob(files, "lessons/*.yaml") // Only a malformed pattern fails.
	var lessons []*Lesson
	for _, name := range names {
		content, err := files.ReadFile(name)
		if err != nil {
			return nil, err
		}
		l := &Lesson{Namespace: "default"}
		if err := yaml.UnmarshalStrict(content, l); err != nil {
			return nil, fmt.Errorf("read %s: %w", name, err)
		}
		_, l.ID, _ = strings.Cut(strings.TrimSuffix(path.Base(name), ".yaml"), "-")
		lessons = append(lessons, l)
	}
	return lessons, nil
}
