resources:
- bases/widgets.yaml
patches:
- path: patches/webhook_in_widgets.yaml
configurations:
- kustomizeconfig.yaml
