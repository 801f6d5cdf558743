package main

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

const columns = "NAME:.metadata.name,DELETED:.metadata.deletionGracePeriodSeconds,FINALIZERS:.metadata.finalizers," +
	"OWNERS:.metadata.ownerReferences[*].name,LABELS:.metadata.labels,GENERATION:.metadata.generation"

// script returns a trace as a scenario that ends by showing the objects of some kinds.
func (t trace) script(shown []*kind) string {
	lines := []string{`settle() { sleep "${SETTLE_SECONDS:-2}"; }`}
	for _, k := range []*kind{widget, cell} {
		if slices.ContainsFunc(t, func(m moment) bool { return m.target.kind == k }) {
			lines = append(lines, `k apply -f - <<<"`+k.definition()+`"`, "sleep 31 # Kubernetes' collector looks for new kinds every 30 s.")
		}
	}
	var picked []string
	for i, m := range t[1:] { // A scenario has its namespace already.
		command := m.command(picked)
		if m.verb == pick {
			picked = append(picked, m.variable)
		}
		if i == len(t)-2 {
			command += `; echo "status: $?"`
		}
		lines = append(lines, command+"; settle")
	}
	for _, k := range shown {
		if k == event {
			lines = append(lines, "get events -o 'custom-columns=:.involvedObject.name,:.reportingComponent,:.type,:.reason' | sort -u")
			continue
		}
		var fields string
		for path := range strings.FieldsSeq(k.fields) {
			fields += "," + path + ":." + path
		}
		lines = append(lines, fmt.Sprintf("stays %s get %s -o 'custom-columns=%s%s'", k.plural, k.resource().GroupResource(), columns, fields))
	}
	return strings.Join(lines, "\n") + "\n"
}

// arguments returns how kubectl, which runs in $NS, names an object.
func (i id) arguments() string {
	return fmt.Sprintf(`"%s/%s"%s`, i.kind.resource().GroupResource(), i.name, i.namespaceFlag())
}

func (i id) namespaceFlag() string {
	if i.namespace == away {
		return ` -n "` + away + `"`
	}
	return ""
}

func (m moment) command(picked []string) string {
	target := m.target
	if m.verb == remove && m.text == "" { // kubectl always names a policy.
		path := "/api/v1"
		if target.kind.apiVersion != "v1" {
			path = "/apis/" + target.kind.apiVersion
		}
		if target.namespace != "" {
			path += "/namespaces/" + target.namespace
		}
		return fmt.Sprintf(`k delete --raw "%s/%s/%s"`, path, target.kind.plural, target.name)
	} else if m.verb == remove {
		return fmt.Sprintf("k delete %s --cascade=%s --wait=false", target.arguments(), strings.ToLower(m.text))
	}
	body, patchType := m.body(m.before, func(owner id) string { return "$(get " + owner.arguments() + " -o 'jsonpath={.metadata.uid}')" })
	if m.verb == create {
		return fmt.Sprintf(`k create%s -f - <<<"%s"`, target.namespaceFlag(), body)
	}
	if m.verb == report {
		volumeName, nodeName, _ := strings.Cut(target.name, "-on-")
		columns := ":.metadata.name,:.spec.source.persistentVolumeName,:.spec.nodeName"
		return fmt.Sprintf(`k patch %s "$(get %[1]s -o custom-columns=%s | grep " %s  *%s" | cut -d ' ' -f 1)" --subresource=status `+
			`--type=merge -p "%s"`, target.kind.plural, columns, volumeName, nodeName, body[1:len(body)-1])
	}
	var lookup string
	if m.verb == pick {
		lookup, target.name = m.lookup(picked), "$"+m.variable
		if target.kind != pod {
			return lookup
		}
		lookup += "; "
	}
	flag := "json"
	if patchType == types.MergePatchType {
		flag, body = "merge", body[1:len(body)-1] // kubectl takes what starts with a brace for JSON.
	}
	return fmt.Sprintf(`%sk patch %s --type=%s -p "%s"`, lookup, target.arguments(), flag, body)
}

// lookup returns the assignment of a pick's variable.
func (m moment) lookup(picked []string) string {
	start, others, onNode := m.target.name[:strings.IndexAny(m.target.name, "*#")], "", ""
	for _, variable := range picked {
		others += ` | grep -vxF "$` + variable + `"`
	}
	if _, node, _ := strings.Cut(m.target.name, "*"); node != "" {
		onNode = " --field-selector spec.nodeName=" + node
	}
	return fmt.Sprintf("%s=$(get %s -l '%s'%s -o name | cut -d / -f 2%s | grep -m 1 ^%s)",
		m.variable, m.target.kind.plural, m.text, onNode, others, start)
}
