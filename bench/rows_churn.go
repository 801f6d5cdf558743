package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

const (
	churnWatchers = 500
	// Each live watcher selects one of the shards, and the stalled one all.
	churnShards = 10
	shardLabel  = "shard"
	// A cycle creates an owner and a dependent, updates the dependent, and deletes the owner.
	cyclesPerSecond = 20
	eventsPerCycle  = 5
	churnPeriods    = 10
)

func churnRows(z sizes) []row {
	period := time.Minute / time.Duration(z.shrink)
	r := row{name: "churn", weights: churnPeriods, long: true, kinship: churn(period).on(onKinship)}
	for i := range churnPeriods {
		r.lines = append(r.lines, fmt.Sprintf("resident memory after %s of churn", time.Duration(i+1)*period))
	}
	return []row{r}
}

// churn measures the server's memory after each period. It fails unless every live watcher gets all its events.
func churn(period time.Duration) workload {
	return func(ctx context.Context, c *cluster) (weights []float64, err error) {
		stalled, err := c.typed.CoreV1().RESTClient().Get().Namespace(namespace).Resource("configmaps").Param("watch", "true").Stream(ctx)
		if err != nil {
			return nil, fmt.Errorf("open the watch that nobody reads: %w", err)
		}
		defer stalled.Close()
		cycles := max(1, int(period.Seconds()*cyclesPerSecond)/churnShards) * churnShards
		group, ctx := errgroup.WithContext(ctx)
		for i := range churnWatchers - 1 {
			shard := metav1.ListOptions{LabelSelector: shardLabel + "=" + strconv.Itoa(i%churnShards)}
			w, err := c.typed.CoreV1().ConfigMaps(namespace).Watch(ctx, shard)
			if err != nil {
				return nil, err
			}
			defer w.Stop()
			left := churnPeriods * cycles / churnShards * eventsPerCycle
			group.Go(func() error { return awaitEvent(w, func(watch.Event) bool { left--; return left == 0 }) })
		}
		group.Go(func() error {
			pace := time.NewTicker(time.Second / cyclesPerSecond)
			defer pace.Stop()
			for range churnPeriods {
				for i := range cycles {
					<-pace.C
					if err := c.churnOnce(ctx, i%churnShards); err != nil {
						return err
					}
				}
				weight, err := resident(ctx, c.pids...)
				if weights = append(weights, weight); err != nil {
					return err
				}
			}
			return nil
		})
		err = group.Wait()
		return weights, err
	}
}

func (c *cluster) churnOnce(ctx context.Context, shard int) error {
	configMaps := c.typed.CoreV1().ConfigMaps(namespace)
	template := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "churn-", Labels: map[string]string{shardLabel: strconv.Itoa(shard)}},
		Data:       map[string]string{"key": strings.Repeat("x", 1024)},
	}
	owner, err := configMaps.Create(ctx, template, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	template.OwnerReferences = []metav1.OwnerReference{c.configMaps(namespace).reference(owner.Name, owner.UID)}
	owned, err := configMaps.Create(ctx, template, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	owned.Data["changed"] = "yes"
	if _, err := configMaps.Update(ctx, owned, metav1.UpdateOptions{}); err != nil {
		return err
	}
	return configMaps.Delete(ctx, owner.Name, metav1.DeleteOptions{})
}
