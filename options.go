package kinship

import (
	"log/slog"

	"k8s.io/utils/clock"
)

// An Option changes how Start sets up a cluster.
type Option struct{ apply func(*settings) }

type settings struct {
	listen      string
	controllers []string
	nodes       int
	clock       clock.Clock
	log         *slog.Logger
}

func defaultSettings() settings {
	return settings{
		listen: "127.0.0.1:0", controllers: []string{"*"}, nodes: 3,
		clock: clock.RealClock{}, log: slog.New(slog.DiscardHandler),
	}
}

// WithListen sets the address to serve on, as host:port. The default is a free port on 127.0.0.1.
func WithListen(address string) Option { return Option{func(s *settings) { s.listen = address }} }

// WithControllers chooses the controllers: "*" is all, which is the default, "namespace" turns one
// on, and "-namespace" turns one off. With no arguments, none runs.
func WithControllers(names ...string) Option {
	return Option{func(s *settings) { s.controllers = names }}
}

// WithNodes sets the number of simulated nodes, from 0 to 5,000, named node-1 and so on. The default
// is 3. There are none if the controller "node" is off.
func WithNodes(count int) Option { return Option{func(s *settings) { s.nodes = count }} }

// WithClock sets the clock from which the cluster takes timestamps and timers. After stepping a fake
// one, call Settle.
func WithClock(c clock.Clock) Option { return Option{func(s *settings) { s.clock = c }} }

// WithLogger sets where the cluster reports its faults (at Error) and its controllers' retries (at
// Info). By default it is silent.
func WithLogger(log *slog.Logger) Option { return Option{func(s *settings) { s.log = log }} }
