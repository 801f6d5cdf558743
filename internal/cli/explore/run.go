package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"kinship.dev/kinship/internal/analysis/outcome"
	"kinship.dev/kinship/internal/apiserver/faults"
	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controlplane"
	"kinship.dev/kinship/internal/controlplane/controls"
	"kinship.dev/kinship/internal/controlplane/localhooks"
)

// defaultAccount is the operator's ServiceAccount in kube-system, unless the user names one. It may do anything.
const defaultAccount = "explored-operator"

// revisionGap separates the resourceVersions of one run from the next's, so that a field which holds one is seen to vary.
const revisionGap = 1000

// A script says how one run is to go.
type script struct {
	// trial is nil for a run with no fault, and known while the baseline is being learnt.
	trial *Trial
	known *baseline
	// patient gives a difference time to go away.
	patient bool
	// lingerAt, if set, is the checkpoint at which to wait that long in any case.
	lingerAt *int
	stage    Stage
}

// A result is what one run did.
type result struct {
	script
	fired bool
	// harms were found at the checkpoint harmedAt, or in that step, and ended the run.
	harms    []outcome.Difference
	harmedAt int
	// healed means that a difference went away while the run was patient.
	healed bool
	// checkpoints has the steps of all of them. states has those at which the run was quiet, while the baseline is being learnt.
	checkpoints []int
	states      map[int]outcome.State
	restless    bool
	log         []entry
	deliveries  []delivery
	took        time.Duration
	// tree and output are for the report of a harm.
	tree, output string
}

// A run is one cluster, with the operator and the test.
type run struct {
	*Options
	result
	dir     string
	cluster *controlplane.Cluster
	hooks   localhooks.Endpoint
	traffic *traffic
	history *history

	operatorEnv, testEnv       []string
	operatorOutput, testOutput *os.File
	// operator is nil while it is down, and test until it has started.
	operator, test *process
	// unconnected is how long the operator has idled since its start with no request.
	unconnected time.Duration
	restarted   bool

	armed *faults.Armed
	// disrupted is set from when the fault fires until the operator is served as usual again. It lasts from
	// disruptedSince, which each write of the test renews.
	disrupted      bool
	disruptedSince time.Time
	outran         bool
}

// newRun prepares the run with a serial number. The caller closes it, also after an error.
func newRun(ctx context.Context, options *Options, s script, serial int) (r *run, err error) {
	r = &run{Options: options, result: result{script: s, states: map[int]outcome.State{}}}
	if r.dir, err = os.MkdirTemp("", "kinship-explore-"); err != nil {
		return r, err
	}
	// These are controller-runtime's defaults, given the TMPDIR below.
	temporary := filepath.Join(r.dir, "tmp")
	r.hooks.Port, r.hooks.CertDir = r.WebhookPort, filepath.Join(temporary, "k8s-webhook-server", "serving-certs")
	if err := r.hooks.Open(); err != nil {
		return r, fmt.Errorf("prepare for the operator's webhooks: %w", err)
	}
	if r.cluster, err = r.StartCluster(ctx, r.hooks.Redirect); err != nil {
		return r, err
	}
	parts := r.cluster.Parts()
	parts.Store.Ingest(nil, parts.Store.Revision()+uint64(serial)*revisionGap)
	user, err := r.prepareEnvironments(ctx, "TMPDIR="+temporary, "KINSHIP_WEBHOOK_PORT="+strconv.Itoa(r.hooks.Port))
	if err != nil {
		return r, err
	}
	r.operatorOutput, r.testOutput = s.stage.Output, s.stage.Output
	if s.stage.Output == nil {
		var operatorErr, testErr error
		r.operatorOutput, operatorErr = os.Create(filepath.Join(r.dir, "operator.log"))
		r.testOutput, testErr = os.Create(filepath.Join(r.dir, "test.log"))
		if err := errors.Join(operatorErr, testErr); err != nil {
			return r, err
		}
	}
	r.traffic = newTraffic(user)
	parts.Faults.Observe(r.traffic)
	r.history, err = followHistory(parts.Registry, r.traffic, r.Ignore)
	return r, err
}

// prepareEnvironments returns the operator's user name.
func (r *run) prepareEnvironments(ctx context.Context, shared ...string) (user string, err error) {
	namespace, name, _ := strings.Cut(r.ServiceAccount, "/")
	contextNamespace := namespace
	if r.ServiceAccount == "" {
		namespace, name = metav1.NamespaceSystem, defaultAccount
		if err := createAdministrator(ctx, r.storage(), namespace, name); err != nil {
			return "", err
		}
	}
	config, err := controls.AsServiceAccount(ctx, r.cluster.Config(), namespace, name)
	if err != nil {
		return "", fmt.Errorf("act as the ServiceAccount %s/%s, which --apply must create: %w", namespace, name, err)
	}
	operatorEnv, operatorErr := environmentFor(filepath.Join(r.dir, "operator"), config, contextNamespace)
	testEnv, testErr := environmentFor(filepath.Join(r.dir, "test"), r.cluster.Config(), "")
	r.operatorEnv, r.testEnv = slices.Concat(operatorEnv, shared), slices.Concat(testEnv, shared)
	return serviceaccount.MakeUsername(namespace, name), cmp.Or(operatorErr, testErr)
}

func (r *run) storage() client.Client {
	return r.cluster.Parts().Registry.Unadmitted(client.Storage())
}

func createAdministrator(ctx context.Context, cluster client.Client, namespace, name string) error {
	_, accountErr := client.Create(ctx, cluster, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}})
	_, bindingErr := client.Create(ctx, cluster, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: name}},
	})
	return errors.Join(accountErr, bindingErr)
}

// execute plays the run to its end or its first harm, and ends the operator and the test.
func (r *run) execute(ctx context.Context) (*result, error) {
	err := r.play(ctx)
	for _, p := range []*process{r.test, r.operator} {
		if p != nil {
			p.kill()
		}
	}
	close(r.traffic.ended)
	r.took = time.Since(r.traffic.began)
	r.log, r.deliveries = r.traffic.logs()
	if errors.Is(err, errHarmed) {
		// A rewind's restart can do harm before any list is served.
		r.fired = r.fired || r.armed != nil && r.trial.Kind == faults.Rewind
		err = r.gatherEvidence(ctx)
	}
	finished := r.result // This copy does not keep the cluster in memory.
	return &finished, cmp.Or(ctx.Err(), err)
}

func (r *run) close() (err error) {
	if r.cluster != nil {
		err = r.cluster.Stop()
	}
	if r.stage.Output == nil {
		_, _ = r.operatorOutput.Close(), r.testOutput.Close() // Only the children wrote to them, and either may be nil.
	}
	return errors.Join(err, r.hooks.Close(), os.RemoveAll(r.dir))
}
