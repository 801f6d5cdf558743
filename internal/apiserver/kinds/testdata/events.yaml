- name: Event without an event time
  object: {apiVersion: v1, kind: Event, involvedObject: {kind: Pod, name: p, namespace: recorded}}
  steps:
  - traits
  - table
  - create: {involvedObject.namespace: other}
  - create: {involvedObject: null}
  - create: {type: Odd, message: <a*2000>, count: -1, series: {count: 1}}
  - table
  - create: {type: Warning, reason: Why, message: " text ", count: 3, source: {component: c, host: h}, involvedObject: {uid: u, apiVersion: v1, resourceVersion: "1", fieldPath: f}, firstTimestamp: "2019-01-01T00:00:00Z", lastTimestamp: "2019-01-02T00:00:00Z"}
  - table
  - select: involvedObject.kind=Pod involvedObject.name=p involvedObject.namespace=recorded involvedObject.uid=u involvedObject.apiVersion=v1 involvedObject.resourceVersion=1 involvedObject.fieldPath=f reason=Why type=Warning source=c reportingComponent=c message=a regarding.name=p
  - try: {reason: Other, message: other, count: 4}
  - as: events.k8s.io/v1
  - table
  - try: {metadata.labels.a: b}
  - try: {series: {count: 2, lastObservedTime: "2019-01-01T00:00:00.000000Z"}}
- name: Event with an event time
  object: {apiVersion: v1, kind: Event, involvedObject: {kind: Pod, name: p, namespace: recorded}, eventTime: "2019-01-01T00:00:00.000000Z", reportingComponent: c, reportingInstance: i, action: A, reason: R}
  steps:
  - table
  - select: source=c reportingComponent=c
  - create: {reportingComponent: null, reportingInstance: null, action: null, reason: null}
  - create: {reportingComponent: "a b", reportingInstance: <a*129>, action: <a*129>, reason: <a*129>, message: <a*1025>}
  - create: {involvedObject.namespace: other}
  - create: {involvedObject.namespace: null}
- name: Event of events.k8s.io
  object: {apiVersion: events.k8s.io/v1, kind: Event, regarding: {kind: Pod, name: p, namespace: recorded}, eventTime: "2019-01-01T00:00:00.000000Z", reportingController: c, reportingInstance: i, action: A, reason: R, type: Normal, note: text}
  steps:
  - traits
  - create: {eventTime: null}
  - create: {type: null}
  - create: {type: Odd}
  - create: {reportingController: null, reportingInstance: null, action: null, reason: null, note: <a*1025>}
  - create: {deprecatedCount: 1, deprecatedSource.host: h, deprecatedFirstTimestamp: "2019-01-01T00:00:00Z", deprecatedLastTimestamp: "2019-01-01T00:00:00Z"}
  - create: {series.count: 1}
  - create: {regarding: null}
  - create: {series: {count: 2, lastObservedTime: "2019-01-01T00:00:00.000000Z"}, related: {name: r}}
  - table
  - select: regarding.kind=Pod regarding.name=p regarding.namespace=recorded regarding.uid= regarding.apiVersion= regarding.resourceVersion= regarding.fieldPath= reason=R type=Normal reportingController=c source=c involvedObject.name=p
  - try: {series.count: 3}
  - try: {series.count: 1}
  - try: {note: a, reason: a, action: a, type: Warning, regarding.name: a, related: null, reportingController: a, reportingInstance: a, eventTime: "2018-01-01T00:00:00.000000Z"}
  - try: {deprecatedCount: 1, deprecatedSource.host: h, deprecatedFirstTimestamp: "2019-01-01T00:00:00Z", deprecatedLastTimestamp: "2019-01-01T00:00:00Z"}
  - as: v1
  - try: {message: other}
