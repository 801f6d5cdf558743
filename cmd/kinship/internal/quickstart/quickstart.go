// Package quickstart holds Go's collector off while the program starts. The libraries' initialisation would set it off
// three times, for a tenth of the time to a ready cluster, and leaves it little to collect.
//
// It imports so little that it is initialised before them.
package quickstart

import (
	"runtime/debug"
	"time"
)

const pause = 100 * time.Millisecond

func init() {
	usual := debug.SetGCPercent(-1)
	time.AfterFunc(pause, func() { debug.SetGCPercent(usual) })
}
