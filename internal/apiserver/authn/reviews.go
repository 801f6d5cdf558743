package authn

import (
	"context"
	"errors"
	"slices"
	"strings"
	"unicode"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/request"
)

// AnswerTokenReview fills in a TokenReview's status with the token's user, or with the reason that it was rejected.
func (t *Tokens) AnswerTokenReview(ctx context.Context, _ string, obj runtime.Object) (runtime.Object, error) {
	review := obj.(*authenticationv1.TokenReview)
	if review.Spec.Token == "" {
		return nil, apierrors.NewBadRequest("token is required for TokenReview in authentication")
	}
	wanted := authenticator.Audiences(review.Spec.Audiences)
	if len(wanted) == 0 {
		wanted = t.config.Audiences
	}
	// Kubernetes overwrites only some fields of the status that the client sent, and keeps the rest.
	if verdict := t.review(ctx, review.Spec.Token, wanted); verdict.Authenticated {
		verdict.Error = review.Status.Error
		review.Status = verdict
	} else {
		review.Status.Authenticated, review.Status.Error = false, verdict.Error
	}
	return review, nil
}

func (t *Tokens) review(ctx context.Context, token string, wanted authenticator.Audiences) authenticationv1.TokenReviewStatus {
	// Kubernetes reads the token as it would an Authorization header: up to its first space, and without a final newline.
	token, _, _ = strings.Cut(strings.TrimRightFunc(token, unicode.IsSpace), " ")
	if token == "" {
		nobody := authenticationv1.UserInfo{Username: user.Anonymous, Groups: []string{user.AllUnauthenticated}}
		return authenticationv1.TokenReviewStatus{Authenticated: true, User: nobody, Audiences: wanted}
	}
	if own := authenticator.Audiences(t.config.Audiences).Intersect(wanted); len(own) > 0 && t.isAdminToken(token) {
		return authenticationv1.TokenReviewStatus{Authenticated: true, User: userInfo(administrator), Audiences: own}
	}
	response, err := t.authenticateAccount(ctx, token, wanted)
	if response == nil {
		return authenticationv1.TokenReviewStatus{Error: utilerrors.NewAggregate([]error{errors.New("invalid bearer token"), err}).Error()}
	}
	who := userInfo(response.User)
	who.Groups = append(who.Groups, user.AllAuthenticated)
	return authenticationv1.TokenReviewStatus{Authenticated: true, User: who, Audiences: response.Audiences}
}

// AnswerSelfReview returns a SelfSubjectReview that describes the requesting user.
func (t *Tokens) AnswerSelfReview(ctx context.Context, _ string, _ runtime.Object) (runtime.Object, error) {
	who, ok := request.UserFrom(ctx)
	if !ok {
		return nil, apierrors.NewBadRequest("no user present on request")
	}
	return &authenticationv1.SelfSubjectReview{
		ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(t.clock.Now())},
		Status:     authenticationv1.SelfSubjectReviewStatus{UserInfo: userInfo(who)},
	}, nil
}

func userInfo(who user.Info) authenticationv1.UserInfo {
	info := authenticationv1.UserInfo{
		Username: who.GetName(), UID: who.GetUID(), Groups: slices.Clone(who.GetGroups()), Extra: map[string]authenticationv1.ExtraValue{},
	}
	for key, values := range who.GetExtra() {
		info.Extra[key] = values
	}
	return info
}
