package main

import (
	"bufio"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"sigs.k8s.io/yaml"
)

// dumpModels holds a Deployment, its ReplicaSet and one of its Pods, with words in capitals for
// what differs between their copies.
//
//go:embed testdata/application.yaml
var dumpModels []byte

const (
	// An application is a Deployment, a ReplicaSet and eight Pods.
	objectsAnApplication   = 10
	applicationsANamespace = 100
)

// dumpForm is how kubectl prints a List.
type dumpForm struct {
	extension, opening, separator, closing string
	item                                   func(any) ([]byte, error)
}

var (
	jsonDump = dumpForm{
		extension: "json", opening: "{\n    \"apiVersion\": \"v1\",\n    \"items\": [\n        ", separator: ",\n        ",
		closing: "\n    ],\n    \"kind\": \"List\"\n}\n",
		item:    func(obj any) ([]byte, error) { return json.MarshalIndent(obj, "        ", "    ") },
	}
	yamlDump = dumpForm{
		extension: "yaml", opening: "apiVersion: v1\nitems:\n", closing: "kind: List\n",
		item: func(obj any) ([]byte, error) { return yaml.Marshal([]any{obj}) },
	}
)

// write saves a healthy cluster of so many objects.
func (f dumpForm) write(path string, objects int) (err error) {
	var models []any
	if err := yaml.Unmarshal(dumpModels, &models); err != nil {
		return err
	}
	texts := make([]string, len(models))
	for i, model := range models {
		text, err := f.item(model)
		if err != nil {
			return err
		}
		texts[i] = string(text)
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	out, lead := bufio.NewWriter(file), f.opening
	for i := range objects {
		application := i / objectsAnApplication
		fmt.Fprint(out, lead, strings.NewReplacer(
			"NAMESPACE", fmt.Sprint(application/applicationsANamespace),
			"APP", fmt.Sprintf("%012d", application),
			"SERIAL", fmt.Sprintf("%012d", i),
		).Replace(texts[min(i%objectsAnApplication, len(texts)-1)]))
		lead = f.separator
	}
	fmt.Fprint(out, f.closing)
	return out.Flush()
}
