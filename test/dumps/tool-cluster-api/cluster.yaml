apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Namespace
  metadata: {name: fleet, uid: namespace-fleet}
  spec:
    finalizers: [kubernetes]
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: capi-controller-manager, namespace: capi, uid: deployment-capi-controller-manager}
  spec:
    template:
      spec:
        containers:
        - {name: main, image: 'example.com/cluster-api-controller:1'}
  status: {readyReplicas: 1}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: kcp, namespace: capi, uid: deployment-kcp}
  spec:
    template:
      spec:
        containers:
        - {name: main, image: 'example.com/kubeadm-control-plane-controller:1'}
  status: {readyReplicas: 1}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: capa-controller-manager, namespace: capi, uid: deployment-capa-controller-manager}
  spec:
    template:
      spec:
        containers:
        - {name: main, image: 'example.com/cluster-api-aws-controller:1'}
  status: {readyReplicas: 1}
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Cluster
  metadata:
    name: up
    namespace: fleet
    uid: cluster-up
    finalizers: [cluster.cluster.x-k8s.io]
  spec:
    controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: up}
    infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSCluster, name: up}
- apiVersion: controlplane.cluster.x-k8s.io/v1beta2
  kind: KubeadmControlPlane
  metadata:
    name: up
    namespace: fleet
    uid: kubeadmcontrolplane-up
    finalizers: [kubeadm.controlplane.cluster.x-k8s.io]
    labels: {cluster.x-k8s.io/cluster-name: up}
    ownerReferences:
    - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, name: up, uid: cluster-up, blockOwnerDeletion: true, controller: true}
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: MachineDeployment
  metadata:
    name: up
    namespace: fleet
    uid: machinedeployment-up
    finalizers: [cluster.x-k8s.io/machinedeployment]
    labels: {cluster.x-k8s.io/cluster-name: up}
    ownerReferences:
    - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, name: up, uid: cluster-up, blockOwnerDeletion: true}
  spec: {clusterName: up}
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: MachineSet
  metadata:
    name: up
    namespace: fleet
    uid: machineset-up
    finalizers: [cluster.x-k8s.io/machineset]
    labels: {cluster.x-k8s.io/cluster-name: up}
    ownerReferences:
    - {apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment, name: up, uid: machinedeployment-up, blockOwnerDeletion: true, controller: true}
  spec: {clusterName: up}
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
  kind: AWSCluster
  metadata:
    name: up
    namespace: fleet
    uid: awscluster-up
    finalizers: [awscluster.infrastructure.cluster.x-k8s.io]
    labels: {cluster.x-k8s.io/cluster-name: up}
    ownerReferences:
    - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, name: up, uid: cluster-up, blockOwnerDeletion: true, controller: true}
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    name: up-cp
    namespace: fleet
    uid: machine-up-cp
    finalizers: [machine.cluster.x-k8s.io]
    labels: {cluster.x-k8s.io/cluster-name: up, cluster.x-k8s.io/control-plane: ''}
    annotations: {pre-terminate.delete.hook.machine.cluster.x-k8s.io/kcp-cleanup: ''}
    ownerReferences:
    - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlane, name: up, uid: kubeadmcontrolplane-up, blockOwnerDeletion: true,
      controller: true}
  spec:
    clusterName: up
    infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachine, name: up-cp}
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
  kind: AWSMachine
  metadata:
    name: up-cp
    namespace: fleet
    uid: awsmachine-up-cp
    finalizers: [awsmachine.infrastructure.cluster.x-k8s.io]
    labels: {cluster.x-k8s.io/cluster-name: up}
    ownerReferences:
    - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Machine, name: up-cp, uid: machine-up-cp, blockOwnerDeletion: true, controller: true}
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    name: up-worker
    namespace: fleet
    uid: machine-up-worker
    finalizers: [machine.cluster.x-k8s.io]
    labels: {cluster.x-k8s.io/cluster-name: up}
    ownerReferences:
    - {apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineSet, name: up, uid: machineset-up, blockOwnerDeletion: true, controller: true}
  spec:
    clusterName: up
    infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachine, name: up-worker}
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
  kind: AWSMachine
  metadata:
    name: up-worker
    namespace: fleet
    uid: awsmachine-up-worker
    finalizers: [awsmachine.infrastructure.cluster.x-k8s.io]
    labels: {cluster.x-k8s.io/cluster-name: up}
    ownerReferences:
    - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Machine, name: up-worker, uid: machine-up-worker, blockOwnerDeletion: true, controller: true}
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Cluster
  metadata:
    name: still
    namespace: fleet
    uid: cluster-still
    finalizers: [cluster.cluster.x-k8s.io]
  spec:
    paused: true
    controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: still}
    infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSCluster, name: still}
- apiVersion: controlplane.cluster.x-k8s.io/v1beta2
  kind: KubeadmControlPlane
  metadata:
    name: still
    namespace: fleet
    uid: kubeadmcontrolplane-still
    finalizers: [kubeadm.controlplane.cluster.x-k8s.io]
    labels: {cluster.x-k8s.io/cluster-name: still}
    ownerReferences:
    - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, name: still, uid: cluster-still, blockOwnerDeletion: true, controller: true}
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: MachineDeployment
  metadata:
    name: still
    namespace: fleet
    uid: machinedeployment-still
    finalizers: [cluster.x-k8s.io/machinedeployment]
    labels: {cluster.x-k8s.io/cluster-name: still}
    ownerReferences:
    - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, name: still, uid: cluster-still, blockOwnerDeletion: true}
  spec: {clusterName: still}
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: MachineSet
  metadata:
    name: still
    namespace: fleet
    uid: machineset-still
    finalizers: [cluster.x-k8s.io/machineset]
    labels: {cluster.x-k8s.io/cluster-name: still}
    ownerReferences:
    - {apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment, name: still, uid: machinedeployment-still, blockOwnerDeletion: true, controller: true}
  spec: {clusterName: still}
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
  kind: AWSCluster
  metadata:
    name: still
    namespace: fleet
    uid: awscluster-still
    finalizers: [awscluster.infrastructure.cluster.x-k8s.io]
    labels: {cluster.x-k8s.io/cluster-name: still}
    ownerReferences:
    - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, name: still, uid: cluster-still, blockOwnerDeletion: true, controller: true}
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    name: still-cp
    namespace: fleet
    uid: machine-still-cp
    finalizers: [machine.cluster.x-k8s.io]
    labels: {cluster.x-k8s.io/cluster-name: still, cluster.x-k8s.io/control-plane: ''}
    annotations: {pre-terminate.delete.hook.machine.cluster.x-k8s.io/kcp-cleanup: ''}
    ownerReferences:
    - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlane, name: still, uid: kubeadmcontrolplane-still, blockOwnerDeletion: true,
      controller: true}
  spec:
    clusterName: still
    infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachine, name: still-cp}
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
  kind: AWSMachine
  metadata:
    name: still-cp
    namespace: fleet
    uid: awsmachine-still-cp
    finalizers: [awsmachine.infrastructure.cluster.x-k8s.io]
    labels: {cluster.x-k8s.io/cluster-name: still}
    ownerReferences:
    - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Machine, name: still-cp, uid: machine-still-cp, blockOwnerDeletion: true, controller: true}
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    name: still-worker
    namespace: fleet
    uid: machine-still-worker
    finalizers: [machine.cluster.x-k8s.io]
    labels: {cluster.x-k8s.io/cluster-name: still}
    ownerReferences:
    - {apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineSet, name: still, uid: machineset-still, blockOwnerDeletion: true, controller: true}
  spec:
    clusterName: still
    infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachine, name: still-worker}
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
  kind: AWSMachine
  metadata:
    name: still-worker
    namespace: fleet
    uid: awsmachine-still-worker
    finalizers: [awsmachine.infrastructure.cluster.x-k8s.io]
    labels: {cluster.x-k8s.io/cluster-name: still}
    ownerReferences:
    - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Machine, name: still-worker, uid: machine-still-worker, blockOwnerDeletion: true, controller: true}
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Cluster
  metadata:
    name: held
    namespace: fleet
    uid: cluster-held
    finalizers: [cluster.cluster.x-k8s.io]
  spec:
    controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: held}
    infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSCluster, name: held}
- apiVersion: controlplane.cluster.x-k8s.io/v1beta2
  kind: KubeadmControlPlane
  metadata:
    name: held
    namespace: fleet
    uid: kubeadmcontrolplane-held
    finalizers: [kubeadm.controlplane.cluster.x-k8s.io]
    labels: {cluster.x-k8s.io/cluster-name: held}
    ownerReferences:
    - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, name: held, uid: cluster-held, blockOwnerDeletion: true, controller: true}
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: MachineDeployment
  metadata:
    name: held
    namespace: fleet
    uid: machinedeployment-held
    finalizers: [cluster.x-k8s.io/machinedeployment]
    labels: {cluster.x-k8s.io/cluster-name: held}
    ownerReferences:
    - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, name: held, uid: cluster-held, blockOwnerDeletion: true}
  spec: {clusterName: held}
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: MachineSet
  metadata:
    name: held
    namespace: fleet
    uid: machineset-held
    finalizers: [cluster.x-k8s.io/machineset]
    labels: {cluster.x-k8s.io/cluster-name: held}
    ownerReferences:
    - {apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment, name: held, uid: machinedeployment-held, blockOwnerDeletion: true, controller: true}
  spec: {clusterName: held}
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
  kind: AWSCluster
  metadata:
    name: held
    namespace: fleet
    uid: awscluster-held
    finalizers: [awscluster.infrastructure.cluster.x-k8s.io]
    labels: {cluster.x-k8s.io/cluster-name: held}
    ownerReferences:
    - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, name: held, uid: cluster-held, blockOwnerDeletion: true, controller: true}
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    name: held-cp
    namespace: fleet
    uid: machine-held-cp
    finalizers: [machine.cluster.x-k8s.io]
    labels: {cluster.x-k8s.io/cluster-name: held, cluster.x-k8s.io/control-plane: ''}
    annotations: {pre-terminate.delete.hook.machine.cluster.x-k8s.io/kcp-cleanup: ''}
    ownerReferences:
    - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlane, name: held, uid: kubeadmcontrolplane-held, blockOwnerDeletion: true,
      controller: true}
  spec:
    clusterName: held
    infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachine, name: held-cp}
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
  kind: AWSMachine
  metadata:
    name: held-cp
    namespace: fleet
    uid: awsmachine-held-cp
    finalizers: [awsmachine.infrastructure.cluster.x-k8s.io]
    labels: {cluster.x-k8s.io/cluster-name: held}
    ownerReferences:
    - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Machine, name: held-cp, uid: machine-held-cp, blockOwnerDeletion: true, controller: true}
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    name: held-worker
    namespace: fleet
    uid: machine-held-worker
    finalizers: [machine.cluster.x-k8s.io]
    labels: {cluster.x-k8s.io/cluster-name: held}
    annotations: {cluster.x-k8s.io/paused: ''}
    ownerReferences:
    - {apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineSet, name: held, uid: machineset-held, blockOwnerDeletion: true, controller: true}
  spec:
    clusterName: held
    infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachine, name: held-worker}
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
  kind: AWSMachine
  metadata:
    name: held-worker
    namespace: fleet
    uid: awsmachine-held-worker
    finalizers: [awsmachine.infrastructure.cluster.x-k8s.io]
    labels: {cluster.x-k8s.io/cluster-name: held}
    ownerReferences:
    - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Machine, name: held-worker, uid: machine-held-worker, blockOwnerDeletion: true, controller: true}
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Cluster
  metadata:
    name: moving
    namespace: fleet
    uid: cluster-moving
    deletionTimestamp: '2026-12-01T11:00:00Z'
    finalizers: [cluster.cluster.x-k8s.io]
  spec:
    paused: true
    controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: moving}
    infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSCluster, name: moving}
- apiVersion: controlplane.cluster.x-k8s.io/v1beta2
  kind: KubeadmControlPlane
  metadata:
    name: moving
    namespace: fleet
    uid: kubeadmcontrolplane-moving
    finalizers: [kubeadm.controlplane.cluster.x-k8s.io]
    labels: {cluster.x-k8s.io/cluster-name: moving}
    ownerReferences:
    - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, name: moving, uid: cluster-moving, blockOwnerDeletion: true, controller: true}
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: MachineDeployment
  metadata:
    name: moving
    namespace: fleet
    uid: machinedeployment-moving
    finalizers: [cluster.x-k8s.io/machinedeployment]
    labels: {cluster.x-k8s.io/cluster-name: moving}
    ownerReferences:
    - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, name: moving, uid: cluster-moving, blockOwnerDeletion: true}
  spec: {clusterName: moving}
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: MachineSet
  metadata:
    name: moving
    namespace: fleet
    uid: machineset-moving
    finalizers: [cluster.x-k8s.io/machineset]
    labels: {cluster.x-k8s.io/cluster-name: moving}
    ownerReferences:
    - {apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment, name: moving, uid: machinedeployment-moving, blockOwnerDeletion: true, controller: true}
  spec: {clusterName: moving}
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
  kind: AWSCluster
  metadata:
    name: moving
    namespace: fleet
    uid: awscluster-moving
    finalizers: [awscluster.infrastructure.cluster.x-k8s.io]
    labels: {cluster.x-k8s.io/cluster-name: moving}
    ownerReferences:
    - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, name: moving, uid: cluster-moving, blockOwnerDeletion: true, controller: true}
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    name: moving-cp
    namespace: fleet
    uid: machine-moving-cp
    finalizers: [machine.cluster.x-k8s.io]
    labels: {cluster.x-k8s.io/cluster-name: moving, cluster.x-k8s.io/control-plane: ''}
    annotations: {pre-terminate.delete.hook.machine.cluster.x-k8s.io/kcp-cleanup: ''}
    ownerReferences:
    - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlane, name: moving, uid: kubeadmcontrolplane-moving, blockOwnerDeletion: true,
      controller: true}
  spec:
    clusterName: moving
    infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachine, name: moving-cp}
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
  kind: AWSMachine
  metadata:
    name: moving-cp
    namespace: fleet
    uid: awsmachine-moving-cp
    finalizers: [awsmachine.infrastructure.cluster.x-k8s.io]
    labels: {cluster.x-k8s.io/cluster-name: moving}
    ownerReferences:
    - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Machine, name: moving-cp, uid: machine-moving-cp, blockOwnerDeletion: true, controller: true}
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    name: moving-worker
    namespace: fleet
    uid: machine-moving-worker
    finalizers: [machine.cluster.x-k8s.io]
    labels: {cluster.x-k8s.io/cluster-name: moving}
    ownerReferences:
    - {apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineSet, name: moving, uid: machineset-moving, blockOwnerDeletion: true, controller: true}
  spec:
    clusterName: moving
    infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachine, name: moving-worker}
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
  kind: AWSMachine
  metadata:
    name: moving-worker
    namespace: fleet
    uid: awsmachine-moving-worker
    finalizers: [awsmachine.infrastructure.cluster.x-k8s.io]
    labels: {cluster.x-k8s.io/cluster-name: moving}
    ownerReferences:
    - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Machine, name: moving-worker, uid: machine-moving-worker, blockOwnerDeletion: true, controller: true}
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Cluster
  metadata:
    name: hooked
    namespace: fleet
    uid: cluster-hooked
    deletionTimestamp: '2026-12-01T11:00:00Z'
    finalizers: [cluster.cluster.x-k8s.io]
  spec:
    controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: hooked}
    infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSCluster, name: hooked}
- apiVersion: controlplane.cluster.x-k8s.io/v1beta2
  kind: KubeadmControlPlane
  metadata:
    name: hooked
    namespace: fleet
    uid: kubeadmcontrolplane-hooked
    finalizers: [kubeadm.controlplane.cluster.x-k8s.io]
    labels: {cluster.x-k8s.io/cluster-name: hooked}
    ownerReferences:
    - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, name: hooked, uid: cluster-hooked, blockOwnerDeletion: true, controller: true}
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: MachineDeployment
  metadata:
    name: hooked
    namespace: fleet
    uid: machinedeployment-hooked
    finalizers: [cluster.x-k8s.io/machinedeployment]
    labels: {cluster.x-k8s.io/cluster-name: hooked}
    ownerReferences:
    - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, name: hooked, uid: cluster-hooked, blockOwnerDeletion: true}
    deletionTimestamp: '2026-12-01T11:00:00Z'
  spec: {clusterName: hooked}
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: MachineSet
  metadata:
    name: hooked
    namespace: fleet
    uid: machineset-hooked
    finalizers: [cluster.x-k8s.io/machineset]
    labels: {cluster.x-k8s.io/cluster-name: hooked}
    ownerReferences:
    - {apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment, name: hooked, uid: machinedeployment-hooked, blockOwnerDeletion: true, controller: true}
    deletionTimestamp: '2026-12-01T11:00:00Z'
  spec: {clusterName: hooked}
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
  kind: AWSCluster
  metadata:
    name: hooked
    namespace: fleet
    uid: awscluster-hooked
    finalizers: [awscluster.infrastructure.cluster.x-k8s.io]
    labels: {cluster.x-k8s.io/cluster-name: hooked}
    ownerReferences:
    - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, name: hooked, uid: cluster-hooked, blockOwnerDeletion: true, controller: true}
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    name: hooked-cp
    namespace: fleet
    uid: machine-hooked-cp
    finalizers: [machine.cluster.x-k8s.io]
    labels: {cluster.x-k8s.io/cluster-name: hooked, cluster.x-k8s.io/control-plane: ''}
    annotations: {pre-terminate.delete.hook.machine.cluster.x-k8s.io/kcp-cleanup: ''}
    ownerReferences:
    - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlane, name: hooked, uid: kubeadmcontrolplane-hooked, blockOwnerDeletion: true,
      controller: true}
  spec:
    clusterName: hooked
    infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachine, name: hooked-cp}
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
  kind: AWSMachine
  metadata:
    name: hooked-cp
    namespace: fleet
    uid: awsmachine-hooked-cp
    finalizers: [awsmachine.infrastructure.cluster.x-k8s.io]
    labels: {cluster.x-k8s.io/cluster-name: hooked}
    ownerReferences:
    - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Machine, name: hooked-cp, uid: machine-hooked-cp, blockOwnerDeletion: true, controller: true}
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    name: hooked-worker
    namespace: fleet
    uid: machine-hooked-worker
    finalizers: [machine.cluster.x-k8s.io]
    labels: {cluster.x-k8s.io/cluster-name: hooked}
    annotations: {pre-terminate.delete.hook.machine.cluster.x-k8s.io/backup: me}
    ownerReferences:
    - {apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineSet, name: hooked, uid: machineset-hooked, blockOwnerDeletion: true, controller: true}
    deletionTimestamp: '2026-12-01T11:00:00Z'
  spec:
    clusterName: hooked
    infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachine, name: hooked-worker}
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
  kind: AWSMachine
  metadata:
    name: hooked-worker
    namespace: fleet
    uid: awsmachine-hooked-worker
    finalizers: [awsmachine.infrastructure.cluster.x-k8s.io]
    labels: {cluster.x-k8s.io/cluster-name: hooked}
    ownerReferences:
    - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Machine, name: hooked-worker, uid: machine-hooked-worker, blockOwnerDeletion: true, controller: true}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: clusters.cluster.x-k8s.io, uid: customresourcedefinition-clusters.cluster.x-k8s.io}
  spec:
    group: cluster.x-k8s.io
    names: {kind: Cluster, plural: clusters}
    scope: Namespaced
    versions:
    - {name: v1beta2, served: true, storage: true}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: kubeadmcontrolplanes.controlplane.cluster.x-k8s.io, uid: customresourcedefinition-kubeadmcontrolplanes.controlplane.cluster.x-k8s.io}
  spec:
    group: controlplane.cluster.x-k8s.io
    names: {kind: KubeadmControlPlane, plural: kubeadmcontrolplanes}
    scope: Namespaced
    versions:
    - {name: v1beta2, served: true, storage: true}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: machinedeployments.cluster.x-k8s.io, uid: customresourcedefinition-machinedeployments.cluster.x-k8s.io}
  spec:
    group: cluster.x-k8s.io
    names: {kind: MachineDeployment, plural: machinedeployments}
    scope: Namespaced
    versions:
    - {name: v1beta2, served: true, storage: true}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: machinesets.cluster.x-k8s.io, uid: customresourcedefinition-machinesets.cluster.x-k8s.io}
  spec:
    group: cluster.x-k8s.io
    names: {kind: MachineSet, plural: machinesets}
    scope: Namespaced
    versions:
    - {name: v1beta2, served: true, storage: true}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: awsclusters.infrastructure.cluster.x-k8s.io, uid: customresourcedefinition-awsclusters.infrastructure.cluster.x-k8s.io}
  spec:
    group: infrastructure.cluster.x-k8s.io
    names: {kind: AWSCluster, plural: awsclusters}
    scope: Namespaced
    versions:
    - {name: v1beta2, served: true, storage: true}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: machines.cluster.x-k8s.io, uid: customresourcedefinition-machines.cluster.x-k8s.io}
  spec:
    group: cluster.x-k8s.io
    names: {kind: Machine, plural: machines}
    scope: Namespaced
    versions:
    - {name: v1beta2, served: true, storage: true}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: awsmachines.infrastructure.cluster.x-k8s.io, uid: customresourcedefinition-awsmachines.infrastructure.cluster.x-k8s.io}
  spec:
    group: infrastructure.cluster.x-k8s.io
    names: {kind: AWSMachine, plural: awsmachines}
    scope: Namespaced
    versions:
    - {name: v1beta2, served: true, storage: true}
