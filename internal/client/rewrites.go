package client

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"
)

// Rewrite is what mutating webhooks or policies did to the object of one write.
type Rewrite struct {
	// By is the admission plugin, such as MutatingAdmissionWebhook.
	By            string
	Resource      string
	Before, After runtime.Object
}

type rewritesKey struct{}

// CollectRewrites returns a context for one write, and the list to which admission appends that write's rewrites.
// The list stays empty if the API server is in another process.
func CollectRewrites(ctx context.Context) (context.Context, *[]Rewrite) {
	rewrites := new([]Rewrite)
	return context.WithValue(ctx, rewritesKey{}, rewrites), rewrites
}

// RewritesOf returns the list that CollectRewrites put in the context, or nil.
func RewritesOf(ctx context.Context) *[]Rewrite {
	rewrites, _ := ctx.Value(rewritesKey{}).(*[]Rewrite)
	return rewrites
}

// APIWriteCounter is a Cluster that can tell its API clients' writes from its controllers'.
type APIWriteCounter interface {
	// APIWrites counts the writes made over HTTP to kinds that controllers may act on.
	APIWrites() uint64
}
