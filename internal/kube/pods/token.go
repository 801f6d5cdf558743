package pods

// Admission gives every Pod a volume with a ServiceAccount token and the cluster's CA certificate.
const (
	// TokenVolumePrefix is the prefix of the volume's name.
	TokenVolumePrefix = "kube-api-access-"
	// TokenSeconds is the lifetime that the volume requests. The API server recognizes such a token by it.
	TokenSeconds = 3607
	// RootCAConfigMap holds the certificate, in every namespace.
	RootCAConfigMap = "kube-root-ca.crt"
)
