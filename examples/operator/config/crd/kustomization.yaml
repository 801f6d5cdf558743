resources:
- bases/example.kinship.dev_sites.yaml
