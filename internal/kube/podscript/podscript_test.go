package podscript

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestParseReadsEveryAnnotation(t *testing.T) {
	got, problems := Parse(map[string]string{
		"kinship.dev/ready": "false", "kinship.dev/exit-code": "255", "kinship.dev/start-delay": "1.5s",
		"kinship.dev/run-time": "0s", "kinship.dev/shutdown-delay": "2m", "kinship.dev/image-pull": "fail",
		"kinship.dev/phase": "Unknown", "example.com/ready": "perhaps",
	})
	want := Script{
		NeverReady: true, ExitCode: new(int32(255)), StartDelay: 1500 * time.Millisecond, RunTime: new(time.Duration(0)),
		ShutdownDelay: 2 * time.Minute, ImagePullFails: true, PhaseUnknown: true,
	}
	if diff := cmp.Diff(want, got); diff != "" || problems != nil {
		t.Errorf("problems %q, script (-want +got):\n%s", problems, diff)
	}
}

func TestParseNamesAndIgnoresWhatIsMalformed(t *testing.T) {
	for _, annotation := range []string{
		"ready=False", "ready=", "exit-code=256", "exit-code=-1", "exit-code=one", "start-delay=5", "run-time=-1s",
		"shutdown-delay=soon", "image-pull=ok", "phase=Running", "raedy=false",
	} {
		key, value, _ := strings.Cut(Prefix+annotation, "=")
		script, problems := Parse(map[string]string{key: value})
		if script != (Script{}) || len(problems) != 1 || !strings.Contains(problems[0], key) {
			t.Errorf("%s: script %+v, problems %q; want no effect and one problem that names it", annotation, script, problems)
		}
	}
}
