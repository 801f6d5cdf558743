package cli_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/keyutil"

	"kinship.dev/kinship/internal/controlplane/clustertest"
)

// TestAssets plays envtest's part. Each script has free ports in $PORT and $OTHER_PORT, and in certs/ one pair that
// is the server's, the clients' CA and an administrator's.
func TestAssets(t *testing.T) {
	certificate, key := administratorPair()
	client := clustertest.Must(rest.HTTPClientFor(&rest.Config{
		TLSClientConfig: rest.TLSClientConfig{CAData: certificate, CertData: certificate, KeyData: key},
	}))
	t.Cleanup(client.CloseIdleConnections)
	testscript.Run(t, testscript.Params{
		Dir: "testdata/assets",
		Setup: func(env *testscript.Env) error {
			free, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				return err
			}
			other, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				return err
			}
			defer other.Close()
			env.Setenv("OTHER_PORT", fmt.Sprint(other.Addr().(*net.TCPAddr).Port))
			env.Setenv("PORT", fmt.Sprint(free.Addr().(*net.TCPAddr).Port))
			env.Setenv("API", "https://"+free.Addr().String())
			if err := os.CopyFS(env.WorkDir+"/certs", fstest.MapFS{"apiserver.crt": {Data: certificate}, "apiserver.key": {Data: key}}); err != nil {
				return err
			}
			return free.Close()
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// [!] listening [PORT]: waits until something listens on PORT or $PORT, or nothing does.
			"listening": func(ts *testscript.TestScript, negated bool, args []string) {
				port := append(args, ts.Getenv("PORT"))[0]
				ts.Check(wait.PollUntilContextTimeout(t.Context(), 5*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
					conn, err := net.Dial("tcp", "127.0.0.1:"+port)
					if err == nil {
						conn.Close()
					}
					return (err != nil) == negated, nil
				}))
			},
			// request METHOD URL [JSON]: prints the status, the warnings and the body.
			"request": func(ts *testscript.TestScript, _ bool, args []string) {
				req, err := http.NewRequestWithContext(t.Context(), args[0], args[1], strings.NewReader(strings.Join(args[2:], " ")))
				ts.Check(err)
				req.Header.Set("Content-Type", "application/json")
				response, err := client.Do(req)
				ts.Check(err)
				defer response.Body.Close()
				fmt.Fprintf(ts.Stdout(), "%s\n%s\n", response.Status, strings.Join(response.Header.Values("Warning"), "\n"))
				_, err = io.Copy(ts.Stdout(), response.Body)
				ts.Check(err)
			},
		},
	})
}

func administratorPair() (certificate, key []byte) {
	private := clustertest.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		Subject:  pkix.Name{CommonName: "tester", Organization: []string{"system:masters"}},
		NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	der := clustertest.Must(x509.CreateCertificate(rand.Reader, template, template, private.Public(), private))
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), clustertest.Must(keyutil.MarshalPrivateKeyToPEM(private))
}
