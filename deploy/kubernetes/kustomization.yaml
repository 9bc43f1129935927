apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: saltern
resources: [access.yaml, daemon.yaml]
images:
  # Where you have pushed the image of ../Containerfile.
  - { name: saltern, newName: registry.example.org/saltern, newTag: 0.1.0 }
# The ConfigMap's name changes with its contents, which restarts the daemon.
configMapGenerator:
  - { name: saltern, files: [config.yaml] }
