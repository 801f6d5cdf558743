package extension

import (
	"context"
	"fmt"
	"slices"
	"sync"

	v1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/generic"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/mutating"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/validating"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
)

func (c *cluster) mutatingWebhooks() plugin {
	return webhooks(c, func(configuration *v1.MutatingWebhookConfiguration) (rules reach) {
		configuration.Webhooks = slices.DeleteFunc(configuration.Webhooks, func(hook v1.MutatingWebhook) bool {
			return c.disarmed.Has(hook.ClientConfig)
		})
		for _, hook := range configuration.Webhooks {
			rules = append(rules, hook.Rules...)
		}
		return rules
	}, func() (*generic.Webhook, error) {
		upstream, err := mutating.NewMutatingWebhook(nil)
		if err != nil {
			return nil, err
		}
		return upstream.Webhook, nil
	})
}

func (c *cluster) validatingWebhooks() plugin {
	return webhooks(c, func(configuration *v1.ValidatingWebhookConfiguration) (rules reach) {
		configuration.Webhooks = slices.DeleteFunc(configuration.Webhooks, func(hook v1.ValidatingWebhook) bool {
			return c.disarmed.Has(hook.ClientConfig)
		})
		for _, hook := range configuration.Webhooks {
			rules = append(rules, hook.Rules...)
		}
		return rules
	}, func() (*generic.Webhook, error) {
		upstream, err := validating.NewValidatingAdmissionWebhook(nil)
		if err != nil {
			return nil, err
		}
		return upstream.Webhook, nil
	})
}

// webhooks builds one upstream plugin for each set of configurations, lazily, when the first request matches their rules.
func webhooks[T catalog.Object](c *cluster, reachOf func(T) reach, newUpstream func() (*generic.Webhook, error)) plugin {
	return c.newPlugin(func() (s setup, err error) {
		configurations, err := client.List[T](context.Background(), c.client, "")
		for _, configuration := range configurations {
			s.reach = append(s.reach, reachOf(configuration)...)
		}
		prepared := sync.OnceValues(func() (*generic.Webhook, error) {
			upstream, err := newUpstream()
			if err != nil {
				return nil, err
			}
			return upstream, prepare(c, upstream, configurations)
		})
		s.dispatch = func(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces) error {
			upstream, err := prepared()
			if err != nil {
				return apierrors.NewInternalError(fmt.Errorf("prepare to call webhooks: %w", err))
			}
			return upstream.Dispatch(ctx, a, o)
		}
		return s, err
	}, catalog.For[T]())
}

func prepare[T catalog.Object](c *cluster, upstream *generic.Webhook, configurations []T) error {
	factory := frozenFactory{configurations: newIndexer()}
	for _, configuration := range configurations {
		if err := factory.configurations.Add(configuration); err != nil {
			return err
		}
	}
	upstream.SetExternalKubeInformerFactory(factory)
	upstream.SetExternalKubeClientSet(namespaceReader{live: c.client})
	upstream.SetUnconditionalAuthorizer(c.authorizer)
	upstream.SetServiceResolver(c.registry.Webhooks())
	upstream.SetAuthenticationInfoResolverWrapper(c.registry.Webhooks().Configure)
	return upstream.ValidateInitialization()
}
