package snapshottest

import (
	"fmt"
	"strings"
	"testing"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// Chain returns ConfigMaps named c0, c1 and so on, each of which owns the next. In a ring, the last
// owns the first.
func Chain(t testing.TB, length int, ring bool) *snapshot.Snapshot {
	t.Helper()
	var text strings.Builder
	text.WriteString(`{"apiVersion":"v1","kind":"List","items":[`)
	for i := range length {
		owner := ""
		if i > 0 || ring {
			owner = fmt.Sprintf(`{"apiVersion":"v1","kind":"ConfigMap","name":"c%d","uid":"c%[1]d","blockOwnerDeletion":true}`, (i+length-1)%length)
		}
		if i > 0 {
			text.WriteByte(',')
		}
		metadata := fmt.Sprintf(`{"namespace":"ns","name":"c%d","uid":"c%[1]d","ownerReferences":[%s]}`, i, owner)
		fmt.Fprintf(&text, `{"apiVersion":"v1","kind":"ConfigMap","metadata":%s}`, metadata)
	}
	return Complete(t, text.String()+"]}")
}
