apiVersion: v1
kind: Namespace
metadata:
  name: saltern
  labels: { pod-security.kubernetes.io/enforce: restricted }
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: saltern }
---
# Whoever can push to a stack's repository has these rights. RoleBindings in the stacks' own
# namespaces will do in its place.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: saltern }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin }
subjects: [{ kind: ServiceAccount, name: saltern, namespace: saltern }]
