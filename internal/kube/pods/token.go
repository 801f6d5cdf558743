package pods

// Admission gives every Pod a volume with a ServiceAccount token and the cluster's root certificate.
const (
	// TokenVolumePrefix starts the volume's name.
	TokenVolumePrefix = "kube-api-access-"
	// TokenSeconds is the lifetime that it asks for, by which the API server knows such a token.
	TokenSeconds = 3607
	// RootCAConfigMap holds the certificate, in every namespace.
	RootCAConfigMap = "kube-root-ca.crt"
)
