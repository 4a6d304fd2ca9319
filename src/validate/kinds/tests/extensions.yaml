apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: webhook}
webhooks:
  - name: widgets.example.com
    clientConfig: {service: {name: hook, namespace: shop, path: /mutate, port: 443}}
    rules: [{operations: [CREATE], apiGroups: [example.com], apiVersions: [v1], resources: [widgets, widgets/status], scope: "*"}]
    matchConditions: [{name: named, expression: "object.metadata.name != ''"}]
    sideEffects: None
    reinvocationPolicy: Never
    matchPolicy: Exact
    timeoutSeconds: 5
    admissionReviewVersions: [v1]
  - {name: b.example.com, clientConfig: {url: "https://example.com/a"}, sideEffects: None, admissionReviewVersions: [v1]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: policy}
spec:
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    resourceRules: [{operations: [CREATE], apiGroups: [example.com], apiVersions: [v1], resources: [widgets], resourceNames: [a]}]
  variables: [{name: limit, expression: "int(params.data.?limit.orValue('5')) // at most"}]
  validations:
    - expression: object.spec.parts.all(part, part.size <= variables.limit && part.kind in ["a)", r'\'])
      message: too large
      messageExpression: "'over ' + string(variables.limit)"
      reason: Invalid
  auditAnnotations: [{key: size, valueExpression: "'a'"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: binding}
spec: {policyName: policy, validationActions: [Deny, Audit], paramRef: {name: a, namespace: b, parameterNotFoundAction: Deny}}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.example.com}
spec: {group: example.com, version: v1, groupPriorityMinimum: 5, versionPriority: 5, insecureSkipTLSVerify: true, service: {name: a, namespace: b, port: 443}}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: flow}
spec:
  matchingPrecedence: 500
  priorityLevelConfiguration: {name: level}
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects: [{kind: ServiceAccount, serviceAccount: {name: "*", namespace: shop}}, {kind: Group, group: {name: a}}]
      resourceRules: [{verbs: [get], apiGroups: [""], resources: [pods], namespaces: [shop]}]
      nonResourceRules: [{verbs: ["*"], nonResourceURLs: [/healthz/*]}]
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: level}
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: 5
    lendablePercent: 5
    borrowingLimitPercent: 5
    limitResponse: {type: Queue, queuing: {queues: 16, handSize: 4, queueLengthLimit: 5}}
