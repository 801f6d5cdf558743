package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"kinship.dev/kinship"
	"kinship.dev/kinship/testclient"
)

func startRows() []row {
	return []row{{
		name:    "start",
		lines:   []string{"kinship.Start to the first answer"},
		kinship: kinshipProbe(probeKinshipStart),
		against: trial{system: onKubernetes, label: "envtest", run: probeEnvtest},
	}, {
		name:    "testclient",
		lines:   []string{"testclient's start to the first answer"},
		kinship: trial{system: onKinship, label: "Kinship", run: timeTestClient},
		against: trial{system: onKubernetes, label: "envtest", run: probeEnvtest},
	}, {
		name:  "up",
		lines: []string{"kinship up to the first answer"},
		kinship: trial{system: onKinship, label: "Kinship", run: func(ctx context.Context, l *lab) ([]float64, error) {
			return startupOf(l.startKinship(ctx, false))
		}},
		against: trial{system: onKubernetes, label: "etcd and kube-apiserver", run: func(ctx context.Context, l *lab) ([]float64, error) {
			return startupOf(l.startKubernetes(ctx, false))
		}},
	}}
}

func startupOf(s *server, err error) ([]float64, error) {
	if err != nil {
		return nil, err
	}
	return []float64{s.startup.Seconds()}, s.stop()
}

// startAnswering starts a cluster in this process, and has it answer one request.
func startAnswering(ctx context.Context) (*kinship.Cluster, error) {
	cluster, err := kinship.Start(ctx)
	if err != nil {
		return nil, err
	}
	if err := firstRequest(ctx, cluster.Config()); err != nil {
		return nil, errors.Join(err, cluster.Stop())
	}
	return cluster, nil
}

func timeKinshipStart(ctx context.Context) ([]float64, error) {
	began := time.Now()
	cluster, err := startAnswering(ctx)
	if err != nil {
		return nil, err
	}
	seconds := time.Since(began).Seconds()
	return []float64{seconds}, cluster.Stop()
}

func timeTestClient(ctx context.Context, l *lab) ([]float64, error) {
	program, err := l.kinship()
	if err != nil {
		return nil, err
	}
	if err := os.Setenv("KINSHIP", program); err != nil {
		return nil, err
	}
	began := time.Now()
	cluster, err := testclient.Launch(l.scratch)
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.BuildConfigFromFlags("", cluster.Kubeconfig())
	if err == nil {
		err = firstRequest(ctx, config)
	}
	return []float64{time.Since(began).Seconds()}, errors.Join(err, cluster.Stop())
}

func probeEnvtest(ctx context.Context, l *lab) ([]float64, error) {
	bin, err := l.referenceBin()
	if err != nil {
		return nil, err
	}
	etcd, err := l.etcd()
	if err != nil {
		return nil, err
	}
	return probe(ctx, probeEnvtestStart, bin, etcd)
}

func timeEnvtestStart(ctx context.Context, bin, etcd string) ([]float64, error) {
	// All of this is spelled out so that no variable in the environment can put
	// another program, or the user's own cluster, in the peer's place.
	env := &envtest.Environment{UseExistingCluster: new(false), ControlPlaneStartTimeout: time.Minute}
	env.ControlPlane.Etcd = &envtest.Etcd{Path: etcd}
	env.ControlPlane.KubectlPath = filepath.Join(bin, "kubectl")
	apiserver := env.ControlPlane.GetAPIServer()
	apiserver.Path = filepath.Join(bin, "kube-apiserver")
	// Left alone, kube-apiserver needs a default route to find its own address.
	apiserver.Configure().Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none")

	seconds, err := timed(func() error {
		config, err := env.Start()
		if err != nil {
			return err
		}
		return firstRequest(ctx, config)
	})
	return seconds, errors.Join(err, env.Stop())
}
