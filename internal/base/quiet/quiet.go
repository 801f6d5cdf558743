// Package quiet silences client-go's logging.
package quiet

import (
	"context"

	"github.com/go-logr/logr"
)

// Context returns a context under which client-go does not log the errors that it returns.
func Context(ctx context.Context) context.Context { return logr.NewContext(ctx, logr.Discard()) }
