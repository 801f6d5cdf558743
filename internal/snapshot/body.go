package snapshot

// body is an object's JSON, without its kind and metadata.
type body struct{ packed []byte }

func (b body) held() bool   { return b.packed != nil }
func (b body) json() []byte { return b.packed }
