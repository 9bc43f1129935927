apiVersion: v1
kind: ConfigMap
metadata:
  name: shop
  labels: {{ toJson .Values.labels }}
data:
  values: {{ omit .Values "password" | toJson | quote }}
  login: "shop:{{ .Values.password | upper }}"
---
apiVersion: v1
kind: Service
metadata:
  name: shop
spec:
  ports: [{ port: 80 }]
