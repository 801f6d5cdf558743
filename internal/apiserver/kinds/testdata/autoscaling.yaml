- name: HorizontalPodAutoscaler v2
  object: {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}, maxReplicas: 3}}
  steps:
  - traits
  - table
  - try: {spec.maxReplicas: 4}
  - try status: {status: {currentReplicas: -1, desiredReplicas: -1}}
  - as: autoscaling/v1
  - create: {spec: null}
  - create: {spec.minReplicas: 0}
  - create: {spec.minReplicas: -1}
  - create: {spec.minReplicas: 4}
  - create: {spec.scaleTargetRef: {kind: a/b, name: "..", apiVersion: a/b/c}}
  - create: {spec.scaleTargetRef.apiVersion: null}
  - create: {spec.scaleTargetRef.apiVersion: v1}
  - create: {spec.scaleTargetRef: {apiVersion: null, kind: ReplicationController}}
  - create: {spec.metrics: [{}, {type: Odd}, {type: Pods}, {type: Resource, resource: {}}]}
  - create: {spec.metrics: [{type: Pods, pods: {}}, {type: Object, object: {}}, {type: External, external: {}}, {type: ContainerResource, containerResource: {}}]}
  - create: {spec.metrics: [{type: Pods, resource: {name: cpu, target: {type: Utilization, averageUtilization: 1}}}]}
  - create: {spec.metrics: [{type: Pods, pods: {metric: {name: m}, target: {type: Value, averageValue: 1}}, resource: {}}]}
  - create: {spec.metrics: [{type: Resource, resource: {name: odd, target: {type: Odd, averageUtilization: 0, averageValue: 0, value: -1}}}]}
  - create: {spec.metrics: [{type: ContainerResource, containerResource: {name: odd, container: A, target: {type: Utilization, averageUtilization: 1, averageValue: 1}}}]}
  - create: {spec.metrics: [{type: External, external: {metric: {name: a/b}, target: {type: Value, value: 1, averageValue: 1}}}]}
  - create: {spec.metrics: [{type: Object, object: {describedObject: {kind: K, name: o, apiVersion: a/b/c}, metric: {name: m, selector: {matchLabels: {"a b": c}}}, target: {type: Value, value: 1, averageValue: 1}}}]}
  - create: {spec.behavior: {}}
  - create: {spec.behavior: {scaleUp: {policies: [{type: Pods, value: 1, periodSeconds: 1}]}, scaleDown: {selectPolicy: Disabled}}}
  - as: autoscaling/v1
  - create: {spec.behavior: {scaleUp: {policies: []}}}
  - create: {spec.behavior: {scaleUp: {stabilizationWindowSeconds: -1, selectPolicy: Odd, policies: [{}]}, scaleDown: {stabilizationWindowSeconds: 3601, policies: [{type: Pods, value: 1, periodSeconds: 1801}]}}}
- name: HorizontalPodAutoscaler with every metric
  object:
    apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}
      maxReplicas: 3
      metrics:
      - {type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 1Gi}}}
      - {type: Object, object: {describedObject: {kind: Service, name: s}, metric: {name: m}, target: {type: Value, value: "3"}}}
      - {type: Pods, pods: {metric: {name: m}, target: {type: AverageValue, averageValue: "3"}}}
      - {type: External, external: {metric: {name: m}, target: {type: AverageValue, averageValue: "3"}}}
      - {type: ContainerResource, containerResource: {name: cpu, container: c, target: {type: Utilization, averageUtilization: 5}}}
      - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}
  steps:
  - table
  - patch status: {status: {currentReplicas: 2, desiredReplicas: 2, conditions: [{type: AbleToScale, status: "True"}], currentMetrics: [{type: Resource, resource: {name: memory, current: {averageValue: 1Mi}}}, {type: Object, object: {describedObject: {kind: Service, name: s}, metric: {name: m}, current: {value: "1"}}}, {type: Pods, pods: {metric: {name: m}, current: {averageValue: "2"}}}, {type: Resource, resource: {name: cpu, current: {averageUtilization: 7, averageValue: "1"}}}]}}
  - table
  - as: autoscaling/v1
  - table
  - patch: {spec.targetCPUUtilizationPercentage: 60}
  - as: autoscaling/v2
  - patch: {spec.metrics.0: null, spec.metrics.1: null}
  - table
  - patch: {spec.metrics: [{type: External, external: {metric: {name: m}, target: {type: AverageValue, averageValue: "3"}}}, {type: Pods, pods: {metric: {name: m}, target: {type: AverageValue, averageValue: "3"}}}]}
  - table
  - patch: {spec.metrics: [{type: ContainerResource, containerResource: {name: cpu, container: c, target: {type: Utilization, averageUtilization: 5}}}]}
  - table
- name: HorizontalPodAutoscaler v1
  object: {apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}, maxReplicas: 3}}
  steps:
  - traits
  - table
  - as: autoscaling/v2
  - create: {spec.targetCPUUtilizationPercentage: 0}
  - create: {spec.maxReplicas: 0}
  - create: {spec.targetCPUUtilizationPercentage: 50}
  - patch status: {status: {currentReplicas: 1, currentCPUUtilizationPercentage: 5}}
  - table
  - as: autoscaling/v2
