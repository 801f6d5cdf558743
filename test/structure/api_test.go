package structure

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"kinship.dev/kinship/internal/cli"
)

func TestTheExportedAPIIsAsRecorded(t *testing.T) {
	var lines []string
	for _, line := range goList(t, "-export", "-f", "{{.ImportPath}} {{.Export}}", ".", "./kinshiptest", "./ownership") {
		path, file, _ := strings.Cut(line, " ")
		pkg, err := importer.ForCompiler(token.NewFileSet(), "gc", func(string) (io.ReadCloser, error) { return os.Open(file) }).Import(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				lines = append(lines, describe(object)...)
			}
		}
	}
	checkRecord(t, "testdata/api.txt", lines)
}

// describe gives each field and method a line of its own, so that to add one changes no other.
func describe(object types.Object) (lines []string) {
	qualify := (*types.Package).Name
	name := object.Pkg().Name() + "." + object.Name()
	switch object := object.(type) {
	case *types.Const:
		return []string{types.ObjectString(object, qualify) + " = " + object.Val().ExactString()}
	case *types.TypeName:
		if fields, ok := object.Type().Underlying().(*types.Struct); ok {
			lines = append(lines, "type "+name+" struct")
			for field := range fields.Fields() {
				if field.Exported() {
					lines = append(lines, fmt.Sprintf("field %s.%s %s", name, field.Name(), types.TypeString(field.Type(), qualify)))
				}
			}
		} else {
			lines = append(lines, types.ObjectString(object, qualify))
		}
		for method := range types.NewMethodSet(types.NewPointer(object.Type())).Methods() {
			if method.Obj().Exported() {
				lines = append(lines, fmt.Sprintf("method %s.%s %s", name, method.Obj().Name(), types.TypeString(method.Type(), qualify)))
			}
		}
		return lines
	}
	return []string{types.ObjectString(object, qualify)}
}

func TestTheFlagsAreAsRecorded(t *testing.T) {
	var lines []string
	for _, command := range cli.NewRoot("kinship").Commands() {
		lines = append(lines, command.Name())
		command.Flags().VisitAll(func(f *pflag.Flag) {
			lines = append(lines, fmt.Sprintf("%s --%s %s", command.Name(), f.Name, f.Value.Type()))
			if f.Shorthand != "" {
				lines = append(lines, fmt.Sprintf("%s -%s is --%s", command.Name(), f.Shorthand, f.Name))
			}
		})
	}
	checkRecord(t, "testdata/flags.txt", lines)
}
