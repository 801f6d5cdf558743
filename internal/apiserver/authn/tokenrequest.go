package authn

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-jose/go-jose/v4/jwt"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/endpoints/request"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/pods"
)

const (
	minSeconds, maxSeconds int64 = 600, 1 << 32
	// A kubelet requests a Pod's token with mountedSeconds. Kubernetes extends such a token to a year,
	// for programs that never reload it.
	mountedSeconds = pods.TokenSeconds
	mountedLife    = 365 * 24 * time.Hour
)

var (
	requestKind = schema.GroupKind{Group: authenticationv1.GroupName, Kind: "TokenRequest"}
	accountKind = catalog.For[*corev1.ServiceAccount]()
	podKind     = catalog.For[*corev1.Pod]()
	secretKind  = catalog.For[*corev1.Secret]()
	nodeKind    = catalog.For[*corev1.Node]()
)

// CompleteRequest defaults and validates a TokenRequest for the named ServiceAccount.
func (t *Tokens) CompleteRequest(ctx context.Context, name string, obj runtime.Object) error {
	req := obj.(*authenticationv1.TokenRequest)
	invalid := func(name string, path *field.Path, value any, detail string) error {
		return apierrors.NewInvalid(requestKind, name, field.ErrorList{field.Invalid(path, value, detail)})
	}
	if req.Name != "" && req.Name != name {
		return invalid(name, field.NewPath("metadata", "name"), req.Name, "must match the service account name if specified")
	}
	account, err := client.Get[*corev1.ServiceAccount](ctx, t.cluster, request.NamespaceValue(ctx), name)
	if err != nil {
		return err
	}
	if req.UID != "" && req.UID != account.UID {
		return apierrors.NewConflict(schema.GroupResource{Group: requestKind.Group, Resource: requestKind.Kind}, name,
			fmt.Errorf("the UID in the token request (%s) does not match the UID of the service account (%s)", req.UID, account.UID))
	}
	req.Name, req.Namespace, req.UID = name, account.Namespace, account.UID
	req.CreationTimestamp, req.Status = metav1.NewTime(t.clock.Now()), authenticationv1.TokenRequestStatus{}

	spec := &req.Spec
	spec.Attestations = nil // Alpha, so Kubernetes drops it.
	if len(spec.Audiences) == 0 {
		spec.Audiences = slices.Clone(t.config.Audiences)
	}
	switch seconds, path := *spec.ExpirationSeconds, field.NewPath("spec", "expirationSeconds"); {
	case seconds < minSeconds:
		return invalid("", path, seconds, "may not specify a duration less than 10 minutes")
	case seconds > maxSeconds:
		return invalid("", path, seconds, "may not specify a duration larger than 2^32 seconds")
	}
	return nil
}

// AnswerRequest issues the token for a TokenRequest that has passed CompleteRequest.
func (t *Tokens) AnswerRequest(ctx context.Context, _ string, obj runtime.Object) (runtime.Object, error) {
	req := obj.(*authenticationv1.TokenRequest)
	bound := &boundClaims{Namespace: req.Namespace, Account: *referTo(req)}
	if ref := req.Spec.BoundObjectRef; ref != nil {
		if err := t.bind(ctx, bound, ref); err != nil {
			return nil, err
		}
	}
	now, seconds := req.CreationTimestamp.Time, *req.Spec.ExpirationSeconds
	req.Status.ExpirationTimestamp = metav1.NewTime(now.Add(time.Duration(seconds) * time.Second))
	expiry := req.Status.ExpirationTimestamp.Time
	forOthers := slices.ContainsFunc(req.Spec.Audiences, func(audience string) bool { return !slices.Contains(t.config.Audiences, audience) })
	if bound.Pod != nil && seconds == mountedSeconds && !forOthers {
		bound.WarnAfter, expiry = jwt.NewNumericDate(expiry), now.Add(mountedLife)
	}
	var err error
	req.Status.Token, err = t.sign(&claims{Bound: bound, Claims: jwt.Claims{
		Issuer: t.config.Issuers[0], Subject: serviceaccount.MakeUsername(req.Namespace, req.Name),
		Audience: req.Spec.Audiences, ID: string(uuid.NewUUID()),
		IssuedAt: jwt.NewNumericDate(now), NotBefore: jwt.NewNumericDate(now), Expiry: jwt.NewNumericDate(expiry),
	}})
	return req, err
}

// ForPod returns the token that a kubelet would ask for, to project it into a Pod.
func (t *Tokens) ForPod(ctx context.Context, pod *corev1.Pod, source *corev1.ServiceAccountTokenProjection) (string, error) {
	req := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		ExpirationSeconds: source.ExpirationSeconds,
		BoundObjectRef:    &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: podKind.Name, Name: pod.Name, UID: pod.UID},
	}}
	if source.Audience != "" {
		req.Spec.Audiences = []string{source.Audience}
	}
	err := t.CompleteRequest(request.WithNamespace(ctx, pod.Namespace), pod.Spec.ServiceAccountName, req)
	if err == nil {
		_, err = t.AnswerRequest(ctx, req.Name, req)
	}
	return req.Status.Token, err
}

// bind binds a token to an object, so that the token is valid only while the object exists.
func (t *Tokens) bind(ctx context.Context, bound *boundClaims, ref *authenticationv1.BoundObjectReference) error {
	gvk := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)
	bindable := []*catalog.Kind{podKind, secretKind, nodeKind}
	i := slices.IndexFunc(bindable, func(kind *catalog.Kind) bool { return kind.GVK().GroupKind() == gvk.GroupKind() })
	if i < 0 {
		return apierrors.NewBadRequest("cannot bind token to object of type " + gvk.String())
	}
	target, err := t.cluster.Get(ctx, bindable[i], bound.Namespace, ref.Name)
	if err != nil {
		return err
	}
	switch target := target.(type) {
	case *corev1.Secret:
		bound.Secret = referTo(target)
	case *corev1.Node:
		bound.Node = referTo(target)
	case *corev1.Pod:
		if target.Spec.ServiceAccountName != bound.Account.Name {
			const format = "cannot bind token for serviceaccount %q to pod running with different serviceaccount name."
			return apierrors.NewBadRequest(fmt.Sprintf(format, bound.Account.Name))
		}
		bound.Pod = referTo(target)
		if name := target.Spec.NodeName; name != "" {
			bound.Node = &reference{name, t.uidOfNode(ctx, name)}
		}
	}
	if ref.UID != "" && ref.UID != target.GetUID() {
		const format = "the UID in the bound object reference (%s) does not match the UID in record. " +
			"The object might have been deleted and then recreated"
		return apierrors.NewConflict(schema.GroupResource{Resource: ref.Kind}, ref.Name, fmt.Errorf(format, ref.UID))
	}
	return nil
}

// uidOfNode returns "" if the Node does not exist.
func (t *Tokens) uidOfNode(ctx context.Context, name string) types.UID {
	node, err := t.cluster.Get(ctx, nodeKind, "", name)
	if err != nil {
		return ""
	}
	return node.GetUID()
}
