# Odd values, for the mutator. <ab*3> stands for ababab. Hosts are loopback or reserved, and none is ever dialled.
# The first value of each form is a sound one.
forms:
  string: [a, "", " ", A, a-b, a.b, a_b, a/b, a/b/c, "a b", " a", "a ", -a, a-, .a, a., a..b, "0", "1", 1a, "-1", "1.5", "true", "*", "**", ".", "..", /, /a, a/, ../a, a/../b,
    "%", "a%b", "a:b", "a=b", "a,b", "a\nb", é, "$(A)", None, default, Unknown, example.com, example.com/a, Example.com/a, kubernetes.io/a, k8s.io/a, "system:a", 192.0.2.1,
    <a*15>, <a*16>, <a*63>, <a*64>, <a*253>, <a*254>, <a.*126>a, <a.*127>a, example.com/<a*63>, example.com/<a*64>, <a*1025>, <a*5000>]
  integer: [1, 0, 0, -1, -1, 1, 2, 3, 10, 30, 31, 99, 100, 101, 255, 256, 511, 512, 599, 600, 1800, 1801, 3600, 3601, 10000, 10001, 29999, 30000, 30001, 32768, 65535, 65536, 86400, 86401,
    100000, 100001, 1000000000, 1000000001, 2147483647, 2147483648, -2147483648, 4294967296, 4294967297, 9223372036854775807]
  number: [1, 0, -1, 0.5, -0.5, 100, 1.0e+30]
  int-or-string: [1, 0, -1, 2, 80, 100, 101, 65535, 65536, "0", "1", "80", "0%", "00%", "1%", "50%", "100%", "101%", "-1%", "1.5%", "%", "", http, HTTP, a-b, a--b, -a, a.b, <a*15>, <a*16>]
  quantity: ["1", "0", "-1", 2, 0.5, 1m, 100m, 1500m, 1u, 1n, "0.0001", 1k, 1Ki, 1Mi, 2Mi, 3Mi, 64Mi, 1Gi, 1.5Gi, 10Gi, 1Ti, 1Ei, 100E, 1e3, 1E-3, "+1", 1KB, "", -1Mi]
  date-time: ["2019-01-01T00:00:00Z", "2001-01-01T00:00:00Z", "2099-01-01T00:00:00Z", "2019-01-01T00:00:00.000000Z", "2019-01-01T00:00:00.123456+02:00", "0001-01-01T00:00:00Z", "1970-01-01T00:00:00Z", "2019-01-01"]
  byte: [YQ==, "", e30=, W10=, bnVsbA==, YQ, "!", <YWFh*2000>]
topics:
- fields: 'IPs?|\.ip|\.addresses|\.address|\.nameservers|IPAddress\.name'
  words: [192.0.2.1, 192.0.2.2, 10.96.0.20, 10.96.0.1, 10.96.0.0, 10.96.255.255, 10.97.0.1, 0.0.0.0, 127.0.0.1, 169.254.0.9, 224.0.0.1, 239.0.0.1, 255.255.255.255, 192.0.2.01, 192.0.2, 192.0.2.256,
    "::", "::1", "2001:db8::1", "2001:DB8::1", "2001:db8:0:0::1", "::ffff:192.0.2.1", "fe80::1", "fe80::1%a", "ff02::1", 192.0.2.0/24, " 192.0.2.1", None, example.com]
- fields: 'CIDRs?|\.cidrs?|\.except|SourceRanges'
  words: [192.0.2.0/24, 192.0.2.0/25, 192.0.2.1/24, 192.0.2.1/32, 192.0.0.0/8, 0.0.0.0/0, 192.0.2.0/33, 192.0.02.0/24, 192.0.2.0/024, 192.0.2.0, " 192.0.2.0/24 ", "2001:db8::/64", "2001:db8::1/64", "2001:DB8::/64", "::/0", "::ffff:192.0.2.0/120"]
- fields: '[pP]ath|PathExpr|\.directory|Dir|localhostProfile'
  words: [/, /a, a, /a/, /a/b, //a, /a//b, /a/./b, /a/../b, /a/.., /a/., .., ..a, a.., ../a, a/.., ./a, /a%2fb, /a%2Fb, "/a b", "/a*", "/(a", "/a?b", "/a#b", "a:b", 'c:\a', '\\.\pipe\a', /A, /a_b, /dev/a, /data, /etc/config,
    /var/run/secrets/kubernetes.io/serviceaccount]
- fields: '[hH]ost|[hH]ostnames?|\.hosts|externalName|\.searches|\.subdomain|\.server'
  words: [example.com, example.com., Example.com, "*.example.com", "*", "*.*.example.com", "a.*.example.com", "*a.example.com", a_b.example.com, _a.example.com, ., localhost, 192.0.2.1, 192.0.2.01, "example.com:80", <a*64>.example.com]
- fields: '\.url'
  words: ["https://127.0.0.1:1", "https://127.0.0.1:1/a", "http://127.0.0.1:1", "https://", "https://u:p@127.0.0.1:1", "https://127.0.0.1:1?a=b", "https://127.0.0.1:1#a", "127.0.0.1:1", "https://[::1", /a]
- fields: '\.image|\.reference'
  words: [a, "a:1", "a:latest", "a:", "A", "example.com:5000/a", "example.com/a/b:latest", "a@sha256:<a*64>", "a:latest@sha256:<a*64>", "a@sha256:a", " a", "a b", "<a*64>", "<a*256>", "[::1]:5000/a"]
- fields: '\.fieldPath'
  words: [metadata.name, metadata.uid, metadata.labels, metadata.annotations, "metadata.labels['a']", "metadata.labels['a b']", "metadata.annotations['A/b']", "metadata.labels['']", "metadata.name['a']", spec.nodeName,
    spec.host, spec.serviceAccountName, spec.restartPolicy, status.phase, status.podIP, status.podIPs, status.hostIPs]
- fields: 'ResourceFieldSelector\.resource'
  words: [limits.cpu, requests.cpu, limits.memory, requests.ephemeral-storage, limits.hugepages-2Mi, requests.hugepages-, limits.example.com/a, cpu]
- fields: '\.operator'
  words: [In, NotIn, Exists, DoesNotExist, Gt, Lt, Equal, in]
- fields: '\.key|Keys?'
  words: [app, metadata.name, kubernetes.io/hostname, kubernetes.io/os, beta.kubernetes.io/os, node.kubernetes.io/not-ready, node.kubernetes.io/unreachable, pod-template-hash, ..a, a.b, A_b]
- fields: 'Sysctl\.name'
  words: [kernel.shm_rmid_forced, kernel.msgmax, kernel.sem, net.ipv4.ip_forward, net/ipv4/conf/a.1/rp_filter, fs.mqueue.msg_max, vm.swappiness, net., "net.*"]
- fields: 'Capabilities\.(add|drop)'
  words: [ALL, SYS_ADMIN, CAP_SYS_ADMIN, net_admin]
- fields: '\.runAsUserName'
  words: [a, 'a\b', 'a\b\c', '\a', 'a\', "a/b", "...", 'a.example.com\b', '<a*256>\b', <a*105>, "a\tb", '.a\b', "a@b"]
- fields: '\.schedule'
  words: ["@daily", "@every 1h", "@every a", "@a", "* * * *", "* * * * * *", "60 * * * *", "*/0 * * * *", "0 0 31 2 *", "0 0 * JAN MON", "? * * * 7", "TZ=UTC * * * * *", "CRON_TZ=UTC * * * * *", "1-5,7 * * * *", "5-1 * * * *"]
- fields: '\.timeZone'
  words: [UTC, Etc/UTC, Europe/Paris, europe/paris, Local, local, Europe/Nowhere, Europe/, ../UTC, "+01:00"]
- fields: '[eE]xpression|\.rule'
  words: ["true", "1", "'a'", "null", "1 +", " true ", "object.spec.a == 1", "params.a == 1", "variables.count > 1", "variables.none", "request.name == 'a'", "request.none", "namespaceObject.metadata.name == 'a'",
    "authorizer.group('').resource('pods').check('get').allowed()", "self == oldSelf", "self.size() > 0", "self.none", "oldSelf.hasValue()", "object.a", "quantity('1').isInteger()", "[1, 'a'].size() == 2"]
- fields: '\.(apiGroups?|group)'
  words: ["", "*", apps, rbac.authorization.k8s.io, snapshot.storage.k8s.io, example.com, Example.com, k8s.io, a.k8s.io]
- fields: '\.apiVersions?'
  words: [v1, apps/v1, apps/, /v1, a/b/c, "*", v1beta1]
- fields: '\.kind'
  words: [User, Group, ServiceAccount, Role, ClusterRole, PersistentVolumeClaim, VolumeSnapshot, Deployment, ReplicationController, Event, Node, Pod]
- fields: '\.(resources|verbs|nonResourceURLs|operations)'
  words: ["*", "*/*", pods, "pods/*", "*/status", pods/status, pods/a/b, /healthz, "/a/*", get, CREATE, CONNECT]
- fields: '[sS]ignerName'
  words: [example.com/a, example.com/a.b, example.com/a/b, example.com/, example/a, kubernetes.io/legacy-unknown, kubernetes.io/kube-apiserver-client, kubernetes.io/kubelet-serving, kubernetes.io/kube-apiserver-client-kubelet, kubernetes.io/a]
- fields: '\.finalizers'
  words: [orphan, foregroundDeletion, kubernetes, example.com/a, a]
- fields: 'ClassName|serviceAccount(Name)?'
  words: [manifests, default, system-node-critical, system-cluster-critical, system-a]
- fields: 'Secret\.type'
  words: [Opaque, kubernetes.io/tls, kubernetes.io/basic-auth, kubernetes.io/ssh-auth, kubernetes.io/dockercfg, kubernetes.io/dockerconfigjson, kubernetes.io/service-account-token, bootstrap.kubernetes.io/token]
- fields: 'Condition\.type'
  words: [Ready, Complete, Failed, FailureTarget, SuccessCriteriaMet, Suspended, Approved, Denied, DisruptionTarget, PodScheduled]
- fields: '(Condition|Pattern)\.status'
  words: ["True", "False", Unknown, "true"]
- fields: 'JSONSchemaProps\.(type|format)'
  words: [object, array, string, integer, number, boolean, "null", int32, date-time, byte, uuid]
- fields: '\.(limits|requests|overhead|podFixed|capacity|allocatable|allocatedResources|hard|used|max|min|default|defaultRequest|maxLimitRequestRatio)'
  entries: {cpu: [], memory: [], storage: [], ephemeral-storage: [], hugepages-2Mi: [2Mi, 3Mi], hugepages-1Gi: [1Gi], hugepages-a: [], hugepages-0: [], pods: [], example.com/a: [], kubernetes.io/a: [], a.kubernetes.io/a: [],
    requests.cpu: [], limits.memory: [], requests.example.com/a: [], requests.hugepages-2Mi: [], limits.hugepages-2Mi: [], count/pods: [], services.nodeports: [], attachable-volumes-a: [], CPU: []}
- fields: '\.(labels|matchLabels|nodeSelector|selector|deprecatedTopology)'
  entries: {app: [web, other, ""], tier: [], example.com/a: [], kubernetes.io/os: [linux, windows], kubernetes.io/hostname: [], kubernetes.io/metadata.name: [], topology.kubernetes.io/zone: [], job-name: [], controller-uid: [],
    batch.kubernetes.io/job-name: [], batch.kubernetes.io/controller-uid: [], pod-security.kubernetes.io/enforce: [baseline, restricted], pod-security.kubernetes.io/warn-version: [latest, v1.30, "1.30"], pod-security.kubernetes.io/a: []}
- fields: 'Secret\.(data|stringData)|ConfigMap\.(data|binaryData)'
  entries: {a: [], tls.crt: [], tls.key: [], username: [], ssh-privatekey: [], .dockercfg: [], .dockerconfigjson: [], ..a: [], logo: [], settings.yaml: []}
- fields: '\.annotations'
  entries:
    Example.com/A: []
    example.com/large: [<a*262200>]
    kubernetes.io/config.mirror: [a]
    kubernetes.io/ingress.class: [manifests, other]
    kubernetes.io/service-account.name: [a, ""]
    kubernetes.io/enforce-mountable-secrets: ["true"]
    controller.kubernetes.io/pod-deletion-cost: ["1", "-1", "+1", "01", "2147483648", ""]
    scheduler.alpha.kubernetes.io/tolerations: ['[]', '[{"key":"a"}]', '[{"operator":"a"}]', '{']
    scheduler.alpha.kubernetes.io/taints: ['[{"key":"a","effect":"NoSchedule"}]', '[{"key":"a"}]', '{']
    scheduler.alpha.kubernetes.io/preferAvoidPods: ['{}', '{"preferAvoidPods":[{}]}', '{"preferAvoidPods":[{"podSignature":{"podController":{"controller":false}}}]}', '{']
    seccomp.security.alpha.kubernetes.io/pod: [runtime/default, docker/default, unconfined, localhost/a, localhost/../a]
    container.seccomp.security.alpha.kubernetes.io/app: [runtime/default, unconfined, localhost/a]
    container.apparmor.security.beta.kubernetes.io/app: [runtime/default, unconfined, localhost/a, localhost/, ""]
    container.apparmor.security.beta.kubernetes.io/none: [unconfined]
    service.beta.kubernetes.io/load-balancer-source-ranges: [192.0.2.0/24, "192.0.2.0/24, 198.51.100.0/24", "", " "]
    service.kubernetes.io/topology-mode: [Auto]
    service.kubernetes.io/topology-aware-hints: [Auto, Disabled]
    volume.beta.kubernetes.io/storage-class: [manifests, other]
    volume.beta.kubernetes.io/mount-options: [ro]
    storageclass.kubernetes.io/is-default-class: ["true"]
    deprecated.daemonset.template.generation: ["1", "5", "-1"]
    deprecated.deployment.rollback.to: ["1", "-1"]
    autoscaling.alpha.kubernetes.io/metrics: ['[]', '[{"type":"Pods"}]', '[{"type":"Resource","resource":{"name":"memory","targetAverageValue":"1Mi"}}]']
    autoscaling.alpha.kubernetes.io/behavior: ['{}', '{"ScaleUp":{"StabilizationWindowSeconds":-1}}']
    api-approved.kubernetes.io: [unapproved]
    endpoints.kubernetes.io/over-capacity: [truncated]
