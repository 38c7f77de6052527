# kubectl apply -k deploy, after making the two secrets that docs/operations.md describes.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - kubernetes/replicas.yaml
  - kubernetes/proxy.yaml
images:
  # Name the image that you built and pushed.
  - name: casemate
    newName: casemate
    newTag: 0.1.0
configMapGenerator:
  - name: casemate-nginx
    files: [nginx.conf]
