package lesson

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"text/template"
	"time"

	"k8s.io/client-go/rest"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/snapshot/live"
)

// scope is a lesson's namespace at one moment.
type scope struct {
	*snapshot.Snapshot
	namespace string
}

func readScope(ctx context.Context, config *rest.Config, namespace string) (scope, error) {
	needs := snapshot.Needs{Bodies: func(*snapshot.Kind) bool { return true }}
	snap, err := live.Read(ctx, config, live.Options{Namespace: namespace, Needs: needs})
	return scope{snap, namespace}, err
}

// find returns the object that TYPE/NAME names.
func (s scope) find(target string) (*snapshot.Object, error) {
	found, err := s.Resolve(snapshot.Query{Args: []string{target}, Namespace: s.namespace})
	if err != nil {
		return nil, err
	}
	return found[0], nil
}

// fill runs each string as a template, in place.
func (s scope) fill(texts ...*string) error {
	fact := func(read func(*snapshot.Object) string) func(string) (string, error) {
		return func(target string) (string, error) {
			obj, err := s.find(target)
			if err != nil {
				return "", err
			}
			return read(obj), nil
		}
	}
	functions := template.FuncMap{
		"uid":     fact(func(obj *snapshot.Object) string { return string(obj.UID) }),
		"created": fact(func(obj *snapshot.Object) string { return obj.Created.Format(time.TimeOnly) + " UTC" }),
		"ownerUID": func(target string) (string, error) {
			obj, err := s.find(target)
			if err == nil && len(obj.Owners) == 0 {
				err = fmt.Errorf("%s has no owner", target)
			}
			if err != nil {
				return "", err
			}
			return string(obj.Owners[0].UID), nil
		},
	}
	for _, text := range texts {
		parsed, err := template.New("lesson").Funcs(functions).Parse(*text)
		if err != nil {
			return err
		}
		var filled strings.Builder
		if err := parsed.Execute(&filled, nil); err != nil {
			return causeOf(err)
		}
		*text = filled.String()
	}
	return nil
}

// causeOf returns the error of a template's function, without the template's own words around it.
func causeOf(err error) error {
	var failed template.ExecError
	if errors.As(err, &failed) {
		return cmp.Or(errors.Unwrap(failed.Err), err)
	}
	return err
}
