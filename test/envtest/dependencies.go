//go:build dependencies

// These imports keep in go.mod what controller-runtime's suites need.

package envtest

import (
	_ "github.com/google/gofuzz"
	_ "github.com/onsi/ginkgo/v2"
	_ "sigs.k8s.io/controller-runtime/pkg/metrics/filters"
)
