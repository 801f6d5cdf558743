package controlplane

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/reconcile"
)

// Contents is the initial state of a cluster, such as a rehearsal's dump.
type Contents struct {
	// Objects are stored as they are, in this order. No webhook that they name is ever called. See registry.Config.Objects.
	Objects []catalog.Object
	Past    reconcile.Past
	// Register, if set, adds the controllers that the objects need, and adjusts the others.
	Register func(*reconcile.Runtime, *controller.Config)
}

// takeInitialObjects returns Contents.Objects and forgets them, so that the store ends up with the only copy.
func (c *Cluster) takeInitialObjects() []catalog.Object {
	objects := c.config.Contents.Objects
	c.config.Contents.Objects = nil
	if len(objects) == 0 {
		c.config.Contents = Contents{}
	}
	return objects
}

func (c *Cluster) registerContents(rt *reconcile.Runtime, forControllers *controller.Config) {
	contents := c.config.Contents
	c.config.Contents = Contents{}
	rt.Inherit(contents.Past)
	if contents.Register != nil {
		contents.Register(rt, forControllers)
	}
}

// SystemNamespaces returns the namespaces that every cluster starts with.
func SystemNamespaces() []string {
	return []string{metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease, metav1.NamespaceDefault}
}

func createSystemNamespaces(ctx context.Context, c client.Client) error {
	for _, name := range SystemNamespaces() {
		_, err := client.Get[*corev1.Namespace](ctx, c, "", name)
		if apierrors.IsNotFound(err) {
			_, err = client.Create(ctx, c, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
		}
		if err != nil && !apierrors.IsAlreadyExists(err) { // Another replica may be starting too.
			return err
		}
	}
	return nil
}
