package etcdclient

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"os"

	certutil "k8s.io/client-go/util/cert"
)

// tls returns nil for plain HTTP.
func (c Config) tls(secure bool) (*tls.Config, error) {
	switch {
	case !secure && c.CAFile+c.CertFile+c.KeyFile != "":
		return nil, errors.New("--etcd-cafile, --etcd-certfile and --etcd-keyfile need https URLs in --etcd")
	case !secure:
		return nil, nil
	case (c.CertFile == "") != (c.KeyFile == ""):
		return nil, errors.New("--etcd-certfile and --etcd-keyfile go together")
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if c.CAFile != "" {
		cas, err := readPEM("--etcd-cafile", c.CAFile)
		if err != nil {
			return nil, err
		}
		if config.RootCAs, err = certutil.NewPoolFromBytes(cas); err != nil {
			return nil, fmt.Errorf("--etcd-cafile %s: %w", c.CAFile, err)
		}
	}
	if c.CertFile != "" {
		certificate, err := readPEM("--etcd-certfile", c.CertFile)
		if err != nil {
			return nil, err
		}
		key, err := readPEM("--etcd-keyfile", c.KeyFile)
		if err != nil {
			return nil, err
		}
		pair, err := tls.X509KeyPair(certificate, key)
		if err != nil {
			return nil, fmt.Errorf("--etcd-certfile %s with --etcd-keyfile %s: %w", c.CertFile, c.KeyFile, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func readPEM(flag, path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	// A byte-order mark would hide the block that follows it.
	return bytes.ReplaceAll(text, []byte("\ufeff"), nil), nil
}
