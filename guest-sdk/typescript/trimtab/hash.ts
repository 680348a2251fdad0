/** A short text that stands for a value. */

import { toJson } from "./objects.js";

/** The SHA-256 of a value's JSON with sorted members, in hexadecimal. A label takes only 63 of its 64 characters. */
export function contentHash(value: unknown): string {
  return sha256(new TextEncoder().encode(sorted(JSON.parse(toJson(value)))));
}

/** An object would put the names that are numbers first, so the text is put together here. */
function sorted(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(sorted).join(",")}]`;
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  const members = Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1));
  return `{${members.map(([name, member]) => `${JSON.stringify(name)}:${sorted(member)}`).join(",")}}`;
}

const PRIMES = Array.from({ length: 310 }, (_, index) => index + 2).filter((number, _, all) =>
  all.every((other) => other >= number || number % other !== 0),
);
const fraction = (root: number): number => ((root % 1) * 2 ** 32) | 0;
const ROUNDS = PRIMES.map((prime) => fraction(Math.cbrt(prime)));
const START = PRIMES.slice(0, 8).map((prime) => fraction(Math.sqrt(prime)));
const rotated = (word: number, by: number): number => (word >>> by) | (word << (32 - by));

/** FIPS 180-4. The engine has none, and a project's copy of the SDK can depend on no package. */
function sha256(bytes: Uint8Array): string {
  const padded = new Uint8Array(64 * Math.ceil((bytes.length + 9) / 64));
  padded.set(bytes);
  padded[bytes.length] = 0x80;
  const input = new DataView(padded.buffer);
  input.setBigUint64(padded.length - 8, BigInt(bytes.length) * 8n);
  let state = START;
  for (let block = 0; block < padded.length; block += 64) {
    const words = Array.from({ length: 16 }, (_, index) => input.getInt32(block + 4 * index));
    const back = (distance: number): number => words.at(-distance) ?? 0;
    while (words.length < 64) {
      const [early, late] = [back(15), back(2)];
      const first = rotated(early, 7) ^ rotated(early, 18) ^ (early >>> 3);
      words.push((back(16) + first + back(7) + (rotated(late, 17) ^ rotated(late, 19) ^ (late >>> 10))) | 0);
    }
    const mixed = words.reduce(([a = 0, b = 0, c = 0, d = 0, e = 0, f = 0, g = 0, h = 0], word, round) => {
      const choice = (rotated(e, 6) ^ rotated(e, 11) ^ rotated(e, 25)) + ((e & f) ^ (~e & g));
      const majority = (rotated(a, 2) ^ rotated(a, 13) ^ rotated(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
      const sum = h + choice + (ROUNDS[round] ?? 0) + word;
      return [(sum + majority) | 0, a, b, c, (d + sum) | 0, e, f, g];
    }, state);
    state = state.map((word, index) => (word + (mixed[index] ?? 0)) | 0);
  }
  return state.map((word) => (word >>> 0).toString(16).padStart(8, "0")).join("");
}
