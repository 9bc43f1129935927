# shellcheck shell=bash disable=SC2154
# Sourced after common.sh: starts an API server, which $KUBECONFIG then names.
need_kubernetes
PATH=$BUILD_CACHE/kube/bin:$PATH
export KUBECACHEDIR=$scratch/kubectl-cache

etcd=http://127.0.0.1:$(free_port) peer=http://127.0.0.1:$(free_port) port=$(free_port)
etcd --data-dir=etcd --listen-client-urls="$etcd" --advertise-client-urls="$etcd" \
  --listen-peer-urls="$peer" --initial-advertise-peer-urls="$peer" --initial-cluster="default=$peer" \
  &> etcd.log &
servers+=($!)
disown
openssl ecparam -name prime256v1 -genkey -noout -out accounts.key
echo 'bench-token,bench,bench,system:masters' > tokens.csv
cat > audit.yaml << 'END'
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [ResponseStarted, ResponseComplete]
rules: [{ level: Metadata, users: [bench], namespaces: [settled], verbs: [create, update, patch, delete] }]
END
kube-apiserver --etcd-servers="$etcd" --cert-dir=certs --secure-port="$port" --bind-address=127.0.0.1 \
  --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --token-auth-file=tokens.csv \
  --authorization-mode=RBAC --service-account-key-file=accounts.key \
  --service-account-signing-key-file=accounts.key --service-account-issuer=https://localhost \
  --service-cluster-ip-range=10.96.0.0/16 --audit-policy-file=audit.yaml --audit-log-path=audit.log \
  &> server.log &
servers+=($!)
disown
cat > kubeconfig << END
apiVersion: v1
kind: Config
current-context: bench
clusters: [{ name: bench, cluster: { server: "https://127.0.0.1:$port", certificate-authority: certs/apiserver.crt } }]
users: [{ name: bench, user: { token: bench-token } }]
contexts: [{ name: bench, context: { cluster: bench, user: bench } }]
END
until kubectl get namespace kube-system &> /dev/null; do
  kill -0 "${servers[@]}" || { tail etcd.log server.log >&2; exit 1; }
  sleep 0.5
done
