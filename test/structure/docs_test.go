package structure

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"kinship.dev/kinship/internal/cli"
)

func eachPage(t *testing.T, check func(path, text string)) {
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == "node_modules" || entry.Name() == ".git"):
			return fs.SkipDir
		case filepath.Ext(path) == ".md":
			check(path, read(t, path))
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func hasHeading(page, anchor string) bool {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(page, -1) {
		plain := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		if strings.ReplaceAll(plain, " ", "-") == anchor {
			return true
		}
	}
	return false
}

func TestLinksLeadSomewhere(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`)
	eachPage(t, func(path, text string) {
		for _, found := range link.FindAllStringSubmatch(text, -1) {
			target, anchor := path, found[2]
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(path), found[1])
			}
			if _, err := os.Stat(target); err != nil || anchor != "" && !hasHeading(read(t, target), anchor) {
				t.Errorf("%s: nothing is at %s", path, found[0][1:])
			}
		}
	})
}

func TestCommandsInTheDocsHaveTheirFlags(t *testing.T) {
	// A command line ends at a comment, a pipe, a redirection or an argument with quotes.
	line, count := regexp.MustCompile(`(?m)^(?:\$ )?kinship ([a-z][^#|<>&\\'"\n]*)('|")?`), 0
	eachPage(t, func(path, text string) {
		for _, found := range line.FindAllStringSubmatch(text, -1) {
			count++
			command, args, err := cli.NewRoot("kinship").Find(strings.Fields(found[1] + found[2]))
			if err == nil {
				err = command.ParseFlags(args)
			}
			if err != nil {
				t.Errorf("%s: %s: %v", path, found[0], err)
			}
		}
	})
	if count == 0 {
		t.Error("no command was found")
	}
}
