# The one change that docs/replacing.md asks for.
spec:
  containers: [{name: kube-controller-manager, image: "trimtab-controller-manager:VERSION"}]
