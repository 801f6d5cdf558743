package registry

import (
	"bytes"
	"encoding/json"

	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/release"
)

// Promote returns a stored value in the encoding that a release reads. An object that was stored as the instance of a CRD
// becomes a built-in object, with the fields that fit, once its resource is built in. Any other value is returned as it is.
func Promote(rel release.Release, prefix string, value []byte) []byte {
	kind := builtinByPrefix()[prefix]
	// Custom objects are JSON. No protobuf message starts with a brace.
	if kind == nil || !bytes.HasPrefix(value, []byte("{")) || catalog.BuiltinIn(rel).Preferred(kind.GroupResource()) == nil {
		return value
	}
	obj := kind.New()
	_ = json.Unmarshal(value, obj) // It skips the fields that do not fit.
	if promoted, err := obj.(protoMessage).Marshal(); err == nil && obj.GetUID() != "" {
		return promoted
	}
	return value
}
