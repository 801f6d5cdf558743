apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Namespace
  metadata: {name: shop, uid: namespace-shop}
  spec:
    finalizers: [kubernetes]
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: crossplane, namespace: xp, uid: deployment-crossplane}
  spec:
    template:
      spec:
        containers:
        - {name: main, image: 'example.com/crossplane:1'}
  status: {readyReplicas: 1}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: provider-aws-rds-1a2b, namespace: xp, uid: deployment-provider-aws-rds-1a2b}
  spec:
    template:
      spec:
        containers:
        - {name: main, image: 'example.com/provider-aws-rds:1'}
  status: {readyReplicas: 1}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: provider-family-aws-1a2b, namespace: xp, uid: deployment-provider-family-aws-1a2b}
  spec:
    template:
      spec:
        containers:
        - {name: main, image: 'example.com/provider-family-aws:1'}
  status: {readyReplicas: 1}
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata: {name: crossplane-no-usages, uid: validatingwebhookconfiguration-crossplane-no-usages}
- apiVersion: apiextensions.crossplane.io/v1
  kind: CompositeResourceDefinition
  metadata:
    name: xdatabases.shop.example.com
    uid: compositeresourcedefinition-xdatabases.shop.example.com
    finalizers: [defined.apiextensions.crossplane.io, offered.apiextensions.crossplane.io]
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: xdatabases.shop.example.com
    uid: customresourcedefinition-xdatabases.shop.example.com
    ownerReferences:
    - {apiVersion: apiextensions.crossplane.io/v1, kind: CompositeResourceDefinition, name: xdatabases.shop.example.com, uid: compositeresourcedefinition-xdatabases.shop.example.com,
      blockOwnerDeletion: true, controller: true}
  spec:
    group: shop.example.com
    names: {kind: XDatabase, plural: xdatabases}
    scope: Cluster
    versions:
    - {name: v1, served: true, storage: true}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: databases.shop.example.com
    uid: customresourcedefinition-databases.shop.example.com
    ownerReferences:
    - {apiVersion: apiextensions.crossplane.io/v1, kind: CompositeResourceDefinition, name: xdatabases.shop.example.com, uid: compositeresourcedefinition-xdatabases.shop.example.com,
      blockOwnerDeletion: true, controller: true}
  spec:
    group: shop.example.com
    names: {kind: Database, plural: databases}
    scope: Namespaced
    versions:
    - {name: v1, served: true, storage: true}
- apiVersion: shop.example.com/v1
  kind: Database
  metadata:
    name: orders
    namespace: shop
    uid: database-orders
    finalizers: [finalizer.apiextensions.crossplane.io]
  spec:
    resourceRef: {apiVersion: shop.example.com/v1, kind: XDatabase, name: orders}
- apiVersion: shop.example.com/v1
  kind: XDatabase
  metadata:
    name: orders
    uid: xdatabase-orders
    finalizers: [composite.apiextensions.crossplane.io]
  spec:
    claimRef: {apiVersion: shop.example.com/v1, kind: Database, namespace: shop, name: orders}
- apiVersion: rds.aws.upbound.io/v1beta1
  kind: Instance
  metadata:
    name: orders
    uid: instance-orders
    finalizers: [finalizer.managedresource.crossplane.io]
    ownerReferences:
    - {apiVersion: shop.example.com/v1, kind: XDatabase, name: orders, uid: xdatabase-orders, blockOwnerDeletion: true, controller: true}
  spec:
    deletionPolicy: Delete
    managementPolicies: ['*']
- apiVersion: rds.aws.upbound.io/v1beta1
  kind: Instance
  metadata:
    name: orphan
    uid: instance-orphan
    finalizers: [finalizer.managedresource.crossplane.io]
  spec:
    deletionPolicy: Orphan
    managementPolicies: ['*']
- apiVersion: rds.aws.upbound.io/v1beta1
  kind: Instance
  metadata:
    name: stranded
    uid: instance-stranded
    finalizers: [finalizer.managedresource.crossplane.io]
  spec:
    deletionPolicy: Delete
    managementPolicies: ['*']
    providerConfigRef: {name: gone}
- apiVersion: rds.aws.upbound.io/v1beta1
  kind: Instance
  metadata:
    name: observed
    uid: instance-observed
    finalizers: [finalizer.managedresource.crossplane.io]
  spec:
    deletionPolicy: Delete
    managementPolicies: [Observe]
- apiVersion: rds.aws.upbound.io/v1beta1
  kind: Instance
  metadata:
    name: explicit
    uid: instance-explicit
    finalizers: [finalizer.managedresource.crossplane.io]
  spec:
    deletionPolicy: Orphan
    managementPolicies: [Observe, Delete]
- apiVersion: rds.aws.upbound.io/v1beta1
  kind: Instance
  metadata:
    name: frozen
    uid: instance-frozen
    finalizers: [finalizer.managedresource.crossplane.io]
  spec:
    deletionPolicy: Delete
    managementPolicies: []
- apiVersion: rds.aws.upbound.io/v1beta1
  kind: Instance
  metadata:
    name: paused
    uid: instance-paused
    deletionTimestamp: '2026-12-01T11:00:00Z'
    finalizers: [finalizer.managedresource.crossplane.io]
    annotations: {crossplane.io/paused: 'true'}
  spec:
    deletionPolicy: Delete
    managementPolicies: ['*']
- apiVersion: s3.aws.upbound.io/v1beta1
  kind: Bucket
  metadata:
    name: logs
    uid: bucket-logs
    finalizers: [finalizer.managedresource.crossplane.io]
- apiVersion: aws.upbound.io/v1beta1
  kind: ProviderConfig
  metadata:
    name: old
    uid: providerconfig-old
    deletionTimestamp: '2026-12-01T11:00:00Z'
    finalizers: [in-use.crossplane.io]
- apiVersion: aws.upbound.io/v1beta1
  kind: ProviderConfigUsage
  metadata:
    name: a
    uid: providerconfigusage-a
    labels: {crossplane.io/provider-config: old}
    ownerReferences:
    - {apiVersion: rds.aws.upbound.io/v1beta1, kind: Instance, name: orphan, uid: instance-orphan, blockOwnerDeletion: true, controller: true}
- apiVersion: shop.example.com/v1
  kind: XStack
  metadata: {name: live, uid: xstack-live}
- apiVersion: rds.aws.upbound.io/v1beta1
  kind: Instance
  metadata:
    name: used
    uid: instance-used
    finalizers: [finalizer.managedresource.crossplane.io]
    labels: {crossplane.io/in-use: 'true'}
    ownerReferences:
    - {apiVersion: shop.example.com/v1, kind: XStack, name: live, uid: xstack-live, blockOwnerDeletion: true, controller: true}
  spec:
    deletionPolicy: Delete
    managementPolicies: ['*']
- apiVersion: protection.crossplane.io/v1beta1
  kind: ClusterUsage
  metadata:
    name: live
    uid: clusterusage-live
    finalizers: [usage.apiextensions.crossplane.io]
  spec:
    of:
      apiVersion: rds.aws.upbound.io/v1beta1
      kind: Instance
      resourceRef: {name: used}
- apiVersion: shop.example.com/v1
  kind: XStack
  metadata:
    name: dying
    uid: xstack-dying
    deletionTimestamp: '2026-12-01T11:00:00Z'
    finalizers: [foregroundDeletion]
- apiVersion: rds.aws.upbound.io/v1beta1
  kind: Instance
  metadata:
    name: needed
    uid: instance-needed
    finalizers: [finalizer.managedresource.crossplane.io]
    labels: {crossplane.io/in-use: 'true'}
    ownerReferences:
    - {apiVersion: shop.example.com/v1, kind: XStack, name: dying, uid: xstack-dying, blockOwnerDeletion: true, controller: true}
  spec:
    deletionPolicy: Delete
    managementPolicies: ['*']
- apiVersion: protection.crossplane.io/v1beta1
  kind: ClusterUsage
  metadata:
    name: dying
    uid: clusterusage-dying
    finalizers: [usage.apiextensions.crossplane.io]
  spec:
    of:
      apiVersion: rds.aws.upbound.io/v1beta1
      kind: Instance
      resourceRef: {name: needed}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: compositeresourcedefinitions.apiextensions.crossplane.io, uid: customresourcedefinition-compositeresourcedefinitions.apiextensions.crossplane.io}
  spec:
    group: apiextensions.crossplane.io
    names: {kind: CompositeResourceDefinition, plural: compositeresourcedefinitions}
    scope: Cluster
    versions:
    - {name: v1, served: true, storage: true}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: instances.rds.aws.upbound.io, uid: customresourcedefinition-instances.rds.aws.upbound.io}
  spec:
    group: rds.aws.upbound.io
    names: {kind: Instance, plural: instances}
    scope: Cluster
    versions:
    - {name: v1beta1, served: true, storage: true}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: buckets.s3.aws.upbound.io, uid: customresourcedefinition-buckets.s3.aws.upbound.io}
  spec:
    group: s3.aws.upbound.io
    names: {kind: Bucket, plural: buckets}
    scope: Cluster
    versions:
    - {name: v1beta1, served: true, storage: true}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: providerconfigs.aws.upbound.io, uid: customresourcedefinition-providerconfigs.aws.upbound.io}
  spec:
    group: aws.upbound.io
    names: {kind: ProviderConfig, plural: providerconfigs}
    scope: Cluster
    versions:
    - {name: v1beta1, served: true, storage: true}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: providerconfigusages.aws.upbound.io, uid: customresourcedefinition-providerconfigusages.aws.upbound.io}
  spec:
    group: aws.upbound.io
    names: {kind: ProviderConfigUsage, plural: providerconfigusages}
    scope: Cluster
    versions:
    - {name: v1beta1, served: true, storage: true}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: xstacks.shop.example.com, uid: customresourcedefinition-xstacks.shop.example.com}
  spec:
    group: shop.example.com
    names: {kind: XStack, plural: xstacks}
    scope: Cluster
    versions:
    - {name: v1, served: true, storage: true}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: clusterusages.protection.crossplane.io, uid: customresourcedefinition-clusterusages.protection.crossplane.io}
  spec:
    group: protection.crossplane.io
    names: {kind: ClusterUsage, plural: clusterusages}
    scope: Cluster
    versions:
    - {name: v1beta1, served: true, storage: true}
