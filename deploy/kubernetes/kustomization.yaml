apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [feedmesh.yaml, network-policy.yaml]
images:
  - {name: feedmesh, newName: registry.example.com/feedmesh, newTag: 0.1.0}
