# All that the operator needs when it runs outside the cluster.
namespace: system
resources:
- namespace.yaml
- ../../config/crd
- ../../config/rbac
- ../../config/webhook
