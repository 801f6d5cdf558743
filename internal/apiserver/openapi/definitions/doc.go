// Package definitions holds the OpenAPI schemas of the built-in kinds, generated from Kubernetes'
// Go types (see NOTICE). Run go generate after upgrading those, or adding a group to the catalog.
package definitions

//go:generate go run ./generate
