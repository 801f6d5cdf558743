# Helm sees a hook's Job finish, although the Job is to be deleted as soon as it has.
export HELM_CACHE_HOME=$PWD/helm HELM_CONFIG_HOME=$PWD/helm HELM_DATA_HOME=$PWD/helm
mkdir -p shop/templates
echo "{apiVersion: v2, name: shop, version: 1.0.0}" >shop/Chart.yaml
cat >shop/templates/hook.yaml <<EOF
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {helm.sh/hook: "pre-install,pre-upgrade"}}
spec:
  ttlSecondsAfterFinished: 0
  template: {spec: {restartPolicy: Never, containers: [{name: task, image: "task:1"}]}}
EOF
for step in install upgrade; do
  show $step eval "helm -n $NS $step shop ./shop --wait --timeout 30s | grep STATUS"
  becomes "its hook" gone state job/migrate
done
