package main

import "context"

func createRows(z sizes) []row {
	count := z.of(10_000)
	create := func(ctx context.Context, c *cluster) ([]float64, error) {
		return timed(func() error { return c.configMaps(namespace).createMany(ctx, count) })
	}
	return []row{compared("create", create, "create "+thousands(count)+" ConfigMaps, "+thousands(clients)+" clients")}
}
