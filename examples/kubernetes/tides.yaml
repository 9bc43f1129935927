apiVersion: example.org/v1
kind: Tide
metadata: { name: spring, namespace: saltern-example }
spec: { metres: 4.2 }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: tides.example.org }
spec:
  group: example.org
  scope: Namespaced
  names: { kind: Tide, plural: tides }
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties: { metres: { type: number } }
