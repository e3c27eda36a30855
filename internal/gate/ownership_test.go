package gate

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
)

// listedPackage is a package as `go list -json` describes it.
type listedPackage struct {
	ImportPath, Dir, Export string
	GoFiles, Deps           []string
}

var gatePath = reflect.TypeFor[Verdict]().PkgPath()

// If another package built or changed a verdict, `explain`, `replay` and the
// dashboard would not know its rule, and would disagree with the site.
func TestOnlyGateBuildsOrChangesAVerdict(t *testing.T) {
	listing, err := exec.Command("go", "list", "-export", "-deps", "-json=ImportPath,Dir,Export,GoFiles,Deps", "../../module", "../../crawler").Output()
	if err != nil {
		t.Fatal(err)
	}
	packages := map[string]listedPackage{}
	for decoder := json.NewDecoder(bytes.NewReader(listing)); decoder.More(); {
		var p listedPackage
		if err := decoder.Decode(&p); err != nil {
			t.Fatal(err)
		}
		packages[p.ImportPath] = p
	}
	files := token.NewFileSet()
	imports := importer.ForCompiler(files, "gc", func(path string) (io.ReadCloser, error) { return os.Open(packages[path].Export) })
	for _, p := range packages {
		if slices.Contains(p.Deps, gatePath) {
			for _, at := range verdictWrites(t, files, imports, p) {
				t.Errorf("%s builds or changes a Verdict: move the rule into package gate", files.Position(at))
			}
		}
	}
	if len(verdictWrites(t, files, imports, packages[gatePath])) == 0 {
		t.Error("the search does not even find the writes in package gate")
	}
}

// verdictWrites finds a package's Verdict literals, and its assignments to a Verdict's fields.
func verdictWrites(t *testing.T, files *token.FileSet, imports types.Importer, p listedPackage) []token.Pos {
	var parsed []*ast.File
	for _, name := range p.GoFiles {
		file, err := parser.ParseFile(files, filepath.Join(p.Dir, name), nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		parsed = append(parsed, file)
	}
	info := &types.Info{Types: map[ast.Expr]types.TypeAndValue{}}
	if _, err := (&types.Config{Importer: imports}).Check(p.ImportPath, files, parsed, info); err != nil {
		t.Fatal(err)
	}
	isVerdict := func(e ast.Expr) bool {
		name := types.TypeString(info.TypeOf(e), nil)
		return name == gatePath+".Verdict" || name == "*"+gatePath+".Verdict"
	}
	var writes []token.Pos
	for _, file := range parsed {
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.CompositeLit:
				if isVerdict(node) && len(node.Elts) > 0 {
					writes = append(writes, node.Pos())
				}
			case *ast.AssignStmt:
				if slices.ContainsFunc(node.Lhs, func(e ast.Expr) bool { return isPartOf(e, isVerdict) }) {
					writes = append(writes, node.Pos())
				}
			}
		}
	}
	return writes
}

// isPartOf reports whether e is a field or an element, at any depth, of a value that matches.
func isPartOf(e ast.Expr, matches func(ast.Expr) bool) bool {
	switch e := e.(type) {
	case *ast.SelectorExpr:
		return matches(e.X) || isPartOf(e.X, matches)
	case *ast.IndexExpr:
		return isPartOf(e.X, matches)
	}
	return false
}
