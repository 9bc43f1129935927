apiVersion: apps/v1
kind: Deployment
metadata: { name: web, namespace: saltern-example }
spec:
  replicas: 2
  selector: { matchLabels: { app: web } }
  template:
    metadata: { labels: { app: web } }
    spec:
      containers:
        - name: nginx
          image: nginx:1.29
          ports: [{ containerPort: 80 }]
          resources: { requests: { cpu: 0.05, memory: 32Mi } }
          volumeMounts: [{ name: page, mountPath: /usr/share/nginx/html }]
      volumes: [{ name: page, configMap: { name: page } }]
---
apiVersion: v1
kind: Service
metadata: { name: web, namespace: saltern-example }
spec:
  selector: { app: web }
  ports: [{ port: 80 }]
---
apiVersion: v1
kind: ConfigMap
metadata: { name: page, namespace: saltern-example }
data:
  index.html: |
    <h1>Hello from Saltern</h1>
---
apiVersion: v1
kind: Namespace
metadata: { name: saltern-example }
