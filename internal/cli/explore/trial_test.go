package explore

import "testing"

func TestATrialReadsBackAsItIsPrinted(t *testing.T) {
	for _, text := range []string{
		"crash verb=create resource=secrets namespace=default name=db-* nth=2 step=1",
		"error verb=update resource=jobs.batch/status status=409 step=0",
		"rewind event=deleted resource=sites.example.com name=blog step=2 at=4 alone=true",
	} {
		if trial, err := ParseTrial(text); err != nil || trial.String() != text {
			t.Errorf("%q became %q (%v)", text, trial, err)
		}
	}
}
