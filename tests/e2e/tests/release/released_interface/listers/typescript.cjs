// Prints the public items of the TypeScript SDK in the given folder: what index.ts exports, and the types that those name.

const ts = require("typescript");

const index = `${process.argv[2]}/trimtab/index.ts`;
const program = ts.createProgram([index], { module: ts.ModuleKind.NodeNext, types: [], strict: true });
const checker = program.getTypeChecker();
const printer = ts.createPrinter({ removeComments: true });
const resolved = (symbol) => (symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol);
const symbols = new Set();

/** A node's text. The SDK's types in it are queued. */
function text(node) {
  const visit = (part) => {
    const symbol = ts.isIdentifier(part) && checker.getSymbolAtLocation(part);
    const types = ts.SymbolFlags.Class | ts.SymbolFlags.Interface | ts.SymbolFlags.TypeAlias;
    if (symbol && resolved(symbol).flags & types) symbols.add(resolved(symbol));
    ts.forEachChild(part, visit);
  };
  visit(node);
  return printer.printNode(ts.EmitHint.Unspecified, node, node.getSourceFile()).replace(/\s+/g, " ");
}

const list = (nodes) => (nodes ?? []).map(text).join(", ");
const generics = (node) => (node.typeParameters ? `<${list(node.typeParameters)}>` : "");
const typeOf = (node) =>
  node.type ? text(node.type) : checker.typeToString(checker.getTypeAtLocation(node), node, ts.TypeFormatFlags.NoTruncation);
const has = (node, flag) => (ts.getCombinedModifierFlags(node) & flag) !== 0;

/** Without the names of parameters, which no caller uses. */
function signature(node) {
  if (!node.parameters) return `${node.questionToken ? "?" : ""}: ${typeOf(node)}`;
  const parameter = (it) => `${it.dotDotDotToken ? "..." : ""}${typeOf(it)}${it.questionToken || it.initializer ? "?" : ""}`;
  const result = node.type ? text(node.type) : checker.typeToString(checker.getSignatureFromDeclaration(node).getReturnType());
  return `${generics(node)}(${node.parameters.map(parameter).join(", ")}): ${result}`;
}

const asValue = new Set();
for (const symbol of checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(index)))) {
  console.log(`export ${symbol.name}`);
  if (!symbol.declarations.some(ts.isTypeOnlyImportOrExportDeclaration)) {
    console.log(`export ${symbol.name} as a value`);
    asValue.add(resolved(symbol));
  }
  symbols.add(resolved(symbol));
}

for (const symbol of symbols) {
  const { name } = symbol;
  for (const node of symbol.declarations ?? []) {
    if (program.isSourceFileDefaultLibrary(node.getSourceFile())) continue;
    if (ts.isVariableDeclaration(node) && node.initializer && ts.isObjectLiteralExpression(node.initializer)) {
      for (const member of node.initializer.properties) console.log(`${name}.${member.name.getText()}${signature(member)}`);
      continue;
    }
    if (!ts.isClassDeclaration(node) && !ts.isInterfaceDeclaration(node)) {
      console.log(`${ts.isTypeAliasDeclaration(node) ? `type ${name}${generics(node)}` : name}${signature(node)}`);
      continue;
    }
    const head = `${name}${generics(node)}${(node.heritageClauses ?? []).map((it) => ` ${text(it).trim()}`).join("")}`;
    const nameOf = (member) => member.name?.getText() ?? (ts.isConstructorDeclaration(member) ? "constructor" : "[]");
    const needed = node.members.filter((member) => member.name && !member.questionToken).map(nameOf);
    console.log(ts.isClassDeclaration(node) ? `class ${head}` : `interface ${head} needs [${needed.sort().join(", ")}]`);
    for (const member of node.members) {
      const isHidden = nameOf(member).startsWith("#") || has(member, ts.ModifierFlags.NonPublicAccessibilityModifier);
      if (isHidden || (ts.isConstructorDeclaration(member) && !asValue.has(symbol))) continue;
      const marks = [
        has(member, ts.ModifierFlags.Static) && "static ",
        has(member, ts.ModifierFlags.Readonly) && "readonly ",
        ts.isGetAccessor(member) && "get ",
      ];
      console.log(`${marks.filter(Boolean).join("")}${name}.${nameOf(member)}${signature(member)}`);
    }
  }
}
