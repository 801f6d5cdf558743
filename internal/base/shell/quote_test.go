package shell_test

import (
	"os/exec"
	"strings"
	"testing"

	"kinship.dev/kinship/internal/base/shell"
)

func TestAShellReadsBackWhatWasQuoted(t *testing.T) {
	for _, text := range []string{"", "plain/a.b", "a b", "it's", "$(date)", "~", "*", "a\nb", "\x1b[31m'\\", "é", "\xff", "=a", "a\u202eb"} {
		quoted := shell.Quote(text)
		got, err := exec.Command("bash", "-c", "printf %s "+quoted).Output()
		if err != nil || string(got) != text || strings.ContainsAny(quoted, "\n\x1b\u202e") {
			t.Errorf("%q as %s came back as %q, %v", text, quoted, got, err)
		}
	}
}
