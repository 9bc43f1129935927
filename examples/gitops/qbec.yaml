apiVersion: qbec.io/v1alpha1
kind: App
metadata:
  name: shop
spec:
  environments:
    dev:
      context: dev
      defaultNamespace: default
      properties: { replicas: 1 }
    prod:
      context: prod
      defaultNamespace: default
      properties: { replicas: 3 }
