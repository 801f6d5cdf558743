resources:
- service_account.yaml
- role.yaml
- role_binding.yaml
- system_role.yaml
- system_role_binding.yaml
