/** Label selectors as kubectl takes them. */

import { label, type Requirement } from "./query.js";

const TERM = /^(?:!\s*([\w./-]+)|([\w./-]+)(?:\s*(==?|!=)\s*([\w./-]*)|\s+(in|notin)\s*\(([\w./,\s-]*)\))?)$/;

/** Reads one such as `app=web,tier in (a,b),!old`, or throws a `SyntaxError`. */
export function parseSelector(text: string): Requirement[] {
  return (text.trim() ? text.split(/,(?![^()]*\))/) : []).map((term) => {
    const [found, absent, key = "", sign, value, word, set] = TERM.exec(term.trim()) ?? [];
    if (!found) throw new SyntaxError(`${JSON.stringify(text)} is not a label selector`);
    if (absent) return label(absent).absent();
    const values = (value ?? set)?.split(",").map((it) => it.trim());
    if (!values) return label(key).exists();
    return sign === "!=" || word === "notin" ? label(key).noneOf(...values) : label(key).oneOf(...values);
  });
}

/** Writes tests of labels so, as for `Plan.list`. A key or value that no label could have throws a `RangeError`. */
export function selectorText(where: readonly Requirement[]): string {
  const term = ({ part, key, operator, values }: Requirement): string => {
    if (part === "labels" && key && [key, ...values].every((word) => /^[\w./-]*$/.test(word))) {
      if (operator === "exists" || operator === "absent") return operator === "exists" ? key : `!${key}`;
      if (values.length === 1) return `${key}${operator === "one-of" ? "=" : "!="}${values[0]}`;
      if (values.length > 1) return `${key} ${operator === "one-of" ? "in" : "notin"} (${values.join(",")})`;
    }
    throw new RangeError(`the test of ${JSON.stringify(key)} fits no label selector`);
  };
  return where.map(term).join(",");
}
