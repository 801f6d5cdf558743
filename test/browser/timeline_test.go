package browser

import (
	"testing"
	"time"
)

// endEpisode makes the pause that begins a new episode.
func endEpisode() { time.Sleep(2500 * time.Millisecond) }

func TestASlowDeleteIsOneEpisodeAndStaysInSightOnAPhone(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	r.check(r.tab.Resize(390, 760))
	r.up()
	r.shell(`kubectl create deployment web --image=web:1 --replicas=5; kubectl rollout status deployment/web
		kubectl annotate pods --all kinship.dev/shutdown-delay=3s; kubectl delete deployment web --cascade=foreground`)
	r.click(".top a", "Timeline")
	r.sees(".changes", "Deployment web lost the finalizer foregroundDeletion, and was removed")
	r.sees(".changes", "Deployment web was marked for deletion")

	r.click("[aria-label='To the start']", "")
	r.click("[aria-label='To the end']", "")
	r.sees(".changes li:last-child [aria-current=step]", "")
	r.holds(`[".canvas", "[aria-current=step]"].map((part) => document.querySelector(part).getBoundingClientRect())
		.every((box) => box.top >= 0 && box.bottom <= innerHeight + 1)`)
	r.holds(`document.querySelector(".stepper output").getBoundingClientRect().right <= innerWidth`)
	r.screenshot("phone")
}

func TestAReplayOfExploreMarksItsFault(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	const folder = "../operators/python/"
	r.open("explore", "--ui", "--debug", "--replay", "crash verb=create resource=secrets namespace=default name=orders-server step=1",
		"--apply", folder+"split-password/setup.yaml", "--operator", "env FIXED=1 python3 -B "+folder+"split_password.py",
		"--", "bash", folder+"split-password/test.sh")
	r.sees(".changes .fault", "killed")
	r.screenshot("fault")
	// A slow restart begins a new episode, which starts with the fault.
	r.holds(`/(orders-server was created.*|^)Fault: [^.]*killed.*orders-client was created/
		.test(document.querySelector(".changes").textContent)`)
}
