/** Amounts such as `100m` and `1.5Gi`. */

const QUANTITY = /^([+-]?)(?=\.?\d)(\d*)\.?(\d*)(?:([KMGTPE])i|[eE]([+-]?\d{1,2})|([numkMGTPE]?))$/;
const DECIMAL = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];

/** An exact amount. Each member is rounded away from zero. Write one back as `${quantity.millis}m`. */
export interface Quantity {
  /** Whole units, such as bytes. */
  units: bigint;
  /** Thousandths, such as millicores. */
  millis: bigint;
  nanos: bigint;
}

/** Reads a quantity, or throws a `RangeError`. */
export function parseQuantity(text: string | number): Quantity {
  const [found, sign, whole, fraction = "", binary, exponent, decimal = ""] = QUANTITY.exec(String(text)) ?? [];
  if (found) {
    const digits = BigInt(whole + fraction) * 1024n ** BigInt(binary ? "KMGTPE".indexOf(binary) + 1 : 0);
    const power = BigInt(9 - fraction.length + (exponent ? Number(exponent) : 3 * DECIMAL.indexOf(decimal) - 9));
    const inSteps = (amount: bigint, step: bigint): bigint => (amount + step - 1n) / step;
    const nanos = power >= 0 ? digits * 10n ** power : inSteps(digits, 10n ** -power);
    const signed = (step: bigint): bigint => (sign === "-" ? -1n : 1n) * inSteps(nanos, step);
    if (nanos < 2n ** 127n) return { units: signed(10n ** 9n), millis: signed(10n ** 6n), nanos: signed(1n) };
  }
  throw new RangeError(`${JSON.stringify(text)} is not a quantity such as 100m or 1.5Gi`);
}
