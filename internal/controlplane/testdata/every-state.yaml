# Objects that come to rest in as many different states as their controllers have.
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  replicas: 4
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, image: "app:1"}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: unready}
spec:
  selector: {matchLabels: {app: unready}}
  template:
    metadata: {labels: {app: unready}, annotations: {kinship.dev/ready: "false"}}
    spec: {containers: [{name: app, image: "app:1"}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: crashing}
spec:
  selector: {matchLabels: {app: crashing}}
  template:
    metadata: {labels: {app: crashing}, annotations: {kinship.dev/run-time: 3s, kinship.dev/exit-code: "1"}}
    spec: {containers: [{name: app, image: "app:1"}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: unplaced}
spec:
  selector: {matchLabels: {app: unplaced}}
  template:
    metadata: {labels: {app: unplaced}}
    spec: {containers: [{name: app, image: "app:1"}], nodeSelector: {disk: none}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: held}
spec:
  selector: {matchLabels: {app: held}}
  template:
    metadata: {labels: {app: held}, finalizers: [example.com/hold]}
    spec: {containers: [{name: app, image: "app:1"}]}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec: {containers: [{name: app, image: "app:1"}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  selector: {matchLabels: {app: db}}
  replicas: 2
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: app, image: "app:1"}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: done}
spec:
  completions: 2
  ttlSecondsAfterFinished: 3600
  template:
    metadata: {labels: {app: done}}
    spec: {containers: [{name: app, image: "app:1"}], restartPolicy: Never}
---
apiVersion: batch/v1
kind: Job
metadata: {name: failing}
spec:
  template:
    metadata: {labels: {app: failing}, annotations: {kinship.dev/exit-code: "1"}}
    spec: {containers: [{name: app, image: "app:1"}], restartPolicy: Never}
---
apiVersion: batch/v1
kind: Job
metadata: {name: running}
spec:
  template:
    metadata: {labels: {app: running}, annotations: {kinship.dev/run-time: 1h}}
    spec: {containers: [{name: app, image: "app:1"}], restartPolicy: Never}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: tick}
spec:
  schedule: "* * * * *"
  jobTemplate: {spec: {template: {spec: {containers: [{name: app, image: "app:1"}], restartPolicy: Never}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: LoadBalancer, selector: {app: web}, ports: [{port: 80}]}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: pods}, spec: {hard: {pods: "100"}}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}}
---
{apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token, metadata: {name: token, annotations: {kubernetes.io/service-account.name: default}}}
