// Prints the exported items of the Go SDK in the given folder.
package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"log"
	"os"
	"path/filepath"
	"strings"
)

func main() {
	names, _ := filepath.Glob(filepath.Join(os.Args[1], "*.go"))
	for _, name := range names {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			log.Fatal(err)
		}
		for _, declaration := range file.Decls {
			switch it := declaration.(type) {
			case *ast.FuncDecl:
				printFunction(it)
			case *ast.GenDecl:
				printGroup(it)
			}
		}
	}
}

func printFunction(function *ast.FuncDecl) {
	receiver := spell(function.Recv)
	if function.Name.IsExported() && (receiver == "" || ast.IsExported(strings.TrimPrefix(receiver, "*"))) {
		fmt.Printf("func (%s) %s%s\n", receiver, function.Name, signature(function.Type))
	}
}

func printGroup(group *ast.GenDecl) {
	// A constant without a value repeats the one before it.
	var last *ast.ValueSpec
	for place, spec := range group.Specs {
		switch it := spec.(type) {
		case *ast.TypeSpec:
			if it.Name.IsExported() {
				printType(it)
			}
		case *ast.ValueSpec:
			if last == nil || it.Type != nil || it.Values != nil {
				last = it
			}
			for index, name := range it.Names {
				if !name.IsExported() {
					continue
				}
				words := []string{group.Tok.String(), name.Name}
				if last.Type != nil {
					words = append(words, types.ExprString(last.Type))
				}
				if index < len(last.Values) {
					words = append(words, "=", strings.ReplaceAll(types.ExprString(last.Values[index]), "iota", fmt.Sprint(place)))
				}
				fmt.Println(strings.Join(words, " "))
			}
		}
	}
}

func printType(spec *ast.TypeSpec) {
	head := "type " + spec.Name.Name + generics(spec.TypeParams)
	if spec.Assign.IsValid() {
		head += " ="
	}
	switch it := spec.Type.(type) {
	case *ast.StructType:
		fmt.Println(head, "struct")
		for _, field := range it.Fields.List {
			if field.Names == nil {
				fmt.Println(head, "embeds", types.ExprString(field.Type))
			}
			for _, name := range field.Names {
				if name.IsExported() {
					fmt.Println(head, "has", name, types.ExprString(field.Type))
				}
			}
		}
	case *ast.InterfaceType:
		// On one line, since a further method breaks whoever implements it.
		var methods []string
		for _, method := range it.Methods.List {
			if function, isMethod := method.Type.(*ast.FuncType); isMethod {
				methods = append(methods, method.Names[0].Name+signature(function))
			} else {
				methods = append(methods, types.ExprString(method.Type))
			}
		}
		fmt.Println(head, "interface {", strings.Join(methods, "; "), "}")
	default:
		fmt.Println(head, types.ExprString(it))
	}
}

func signature(function *ast.FuncType) string {
	return fmt.Sprintf("%s(%s) (%s)", generics(function.TypeParams), spell(function.Params), spell(function.Results))
}

func generics(parameters *ast.FieldList) string {
	if parameters == nil {
		return ""
	}
	return "[" + spell(parameters) + "]"
}

// The types without the names, which no caller uses.
func spell(fields *ast.FieldList) string {
	if fields == nil {
		return ""
	}
	var words []string
	for _, field := range fields.List {
		for range max(1, len(field.Names)) {
			words = append(words, types.ExprString(field.Type))
		}
	}
	return strings.Join(words, ", ")
}
