package extension

import (
	"k8s.io/client-go/informers"
	"k8s.io/client-go/informers/admissionregistration"
	admissioninformers "k8s.io/client-go/informers/admissionregistration/v1"
	"k8s.io/client-go/informers/core"
	coreinformers "k8s.io/client-go/informers/core/v1"
	admissionlisters "k8s.io/client-go/listers/admissionregistration/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
)

// frozenFactory gives a webhook plugin its configurations, and an empty cache of namespaces. It implements only the methods
// that the plugins call. client-go's own factory would link an informer and a lister for every kind into the program.
type frozenFactory struct {
	informers.SharedInformerFactory
	// configurations are all of one kind, which is the one that the plugin asks for.
	configurations cache.Indexer
}

type (
	coreGroup      struct{ core.Interface }
	coreV1         struct{ coreinformers.Interface }
	admissionGroup struct {
		admissionregistration.Interface
		configurations cache.Indexer
	}
	admissionV1 struct {
		admissioninformers.Interface
		configurations cache.Indexer
	}
)

func (frozenFactory) Core() core.Interface    { return coreGroup{} }
func (coreGroup) V1() coreinformers.Interface { return coreV1{} }

func (coreV1) Namespaces() coreinformers.TypedNamespaceInformer {
	return namespaceInformer{}
}

func (f frozenFactory) Admissionregistration() admissionregistration.Interface {
	return admissionGroup{configurations: f.configurations}
}

func (g admissionGroup) V1() admissioninformers.Interface {
	return admissionV1{configurations: g.configurations}
}

func (v admissionV1) MutatingWebhookConfigurations() admissioninformers.TypedMutatingWebhookConfigurationInformer {
	return mutatingInformer{configurations: v.configurations}
}

func (v admissionV1) ValidatingWebhookConfigurations() admissioninformers.TypedValidatingWebhookConfigurationInformer {
	return validatingInformer{configurations: v.configurations}
}

type (
	namespaceInformer struct {
		coreinformers.TypedNamespaceInformer
	}
	mutatingInformer struct {
		admissioninformers.TypedMutatingWebhookConfigurationInformer
		configurations cache.Indexer
	}
	validatingInformer struct {
		admissioninformers.TypedValidatingWebhookConfigurationInformer
		configurations cache.Indexer
	}
)

func (namespaceInformer) Informer() cache.SharedIndexInformer  { return frozenInformer{} }
func (mutatingInformer) Informer() cache.SharedIndexInformer   { return frozenInformer{} }
func (validatingInformer) Informer() cache.SharedIndexInformer { return frozenInformer{} }

func (namespaceInformer) Lister() corelisters.NamespaceLister {
	return corelisters.NewNamespaceLister(newIndexer())
}

func (i mutatingInformer) Lister() admissionlisters.MutatingWebhookConfigurationLister {
	return admissionlisters.NewMutatingWebhookConfigurationLister(i.configurations)
}

func (i validatingInformer) Lister() admissionlisters.ValidatingWebhookConfigurationLister {
	return admissionlisters.NewValidatingWebhookConfigurationLister(i.configurations)
}
