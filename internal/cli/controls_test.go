package cli_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"kinship.dev/kinship/internal/cli"
)

func TestControlsPostNothingToAnotherCluster(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path != "/version" {
			t.Errorf("it was sent %s %s", req.Method, req.URL)
		}
		fmt.Fprint(w, `{"gitVersion": "v1.34.3"}`)
	}))
	defer other.Close()
	t.Setenv("KUBECONFIG", t.TempDir()+"/absent")
	for _, command := range []string{"settle", "advance 1h", "clock", "script", "lose-node n", "leaks cm/a", "requests", "kubeconfig a"} {
		root := cli.NewRoot("kinship")
		root.SetArgs(append(strings.Fields(command), "--server", other.URL))
		if err := root.Execute(); err == nil || !strings.Contains(err.Error(), "is not Kinship, but Kubernetes v1.34.3") {
			t.Errorf("%s: the error is %v", command, err)
		}
	}
}
