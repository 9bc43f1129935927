apiVersion: apps/v1
kind: StatefulSet
metadata: { name: saltern }
spec:
  replicas: 1
  serviceName: saltern
  selector:
    matchLabels: { app.kubernetes.io/name: saltern }
  template:
    metadata:
      labels: { app.kubernetes.io/name: saltern }
    spec:
      serviceAccountName: saltern
      terminationGracePeriodSeconds: 120
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        # Otherwise each start would open the home and the cache to the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: daemon
          image: saltern
          env:
            - { name: SALTERN_KEY_FILE, value: /etc/saltern-key/key }
          ports:
            - { name: http, containerPort: 9420 }
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 100m, memory: 256Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: state, mountPath: /var/lib/saltern }
            - { name: config, mountPath: /etc/saltern, readOnly: true }
            - { name: key, mountPath: /etc/saltern-key, readOnly: true }
            - { name: scratch, mountPath: /tmp }
      volumes:
        - { name: config, configMap: { name: saltern } }
        - { name: key, secret: { secretName: saltern-key, defaultMode: 0440 } }
        - { name: scratch, emptyDir: {} }
  volumeClaimTemplates:
    - metadata: { name: state }
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 2Gi }
---
apiVersion: v1
kind: Service
metadata: { name: saltern }
spec:
  selector: { app.kubernetes.io/name: saltern }
  ports:
    - { name: http, port: 9420, targetPort: http }
