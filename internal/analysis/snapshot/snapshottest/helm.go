package snapshottest

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"testing"
)

// HelmData returns, as YAML, the data field of a Secret in which Helm has stored a release with this manifest.
func HelmData(t testing.TB, manifest string) string {
	t.Helper()
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	if err := errors.Join(json.NewEncoder(writer).Encode(map[string]string{"manifest": manifest}), writer.Close()); err != nil {
		t.Fatal(err)
	}
	release := base64.StdEncoding.EncodeToString(zipped.Bytes())
	return "data: {release: " + base64.StdEncoding.EncodeToString([]byte(release)) + "}"
}
