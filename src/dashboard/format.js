// Numbers, sizes and times as people read them.

const WHOLE = new Intl.NumberFormat();
const SHORT = new Intl.NumberFormat(undefined, { maximumSignificantDigits: 3 });
const MOMENT = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  hourCycle: "h23",
});
const SIZES = ["MiB", "GiB", "TiB", "PiB", "EiB"];
/** @type {[string, number][]} */
const SPANS = [
  ["d", 86_400],
  ["h", 3600],
  ["m", 60],
  ["s", 1],
];
/** An RM writes the greatest 32-bit or 64-bit number for "no limit". */
const UNLIMITED = 2 ** 31 - 1;

export const NONE = "–";
export const MEMORY = "memory-mb";
export const CORES = "vcores";

/** @param {number} number */
export const count = (number) => WHOLE.format(number);

/** @param {number} number @param {string} noun */
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number} megabytes */
export function size(megabytes) {
  let [number, unit] = [megabytes, 0];
  for (; number >= 1000 && unit < SIZES.length - 1; unit++) number /= 1024;
  return megabytes ? `${SHORT.format(number)} ${SIZES[unit]}` : "0";
}

/** @param {string} resource @param {number} [number] */
export function amount(resource, number = 0) {
  if (number === UNLIMITED || number > Number.MAX_SAFE_INTEGER) return "no limit";
  return resource === MEMORY ? size(number) : count(number);
}

/** @param {string} resource */
export function resourceName(resource) {
  return resource === MEMORY ? "Memory" : resource === CORES ? "Cores" : resource === "yarn.io/gpu" ? "GPUs" : resource;
}

/** @param {number} part @param {number} whole */
export const percent = (part, whole) => (whole > 0 ? `${count(Math.round((100 * part) / whole))}%` : NONE);

/** The two largest units, as in `3h 20m`. @param {number} milliseconds */
export function duration(milliseconds) {
  const seconds = Math.max(0, Math.round(milliseconds / 1000));
  const first = SPANS.findIndex(([, length]) => seconds >= length);
  if (first < 0) return "0s";
  const [[unit, length], next] = SPANS.slice(first);
  const rest = next ? Math.floor((seconds % length) / next[1]) : 0;
  return `${Math.floor(seconds / length)}${unit}${rest ? ` ${rest}${next[0]}` : ""}`;
}

/** In the viewer's time zone. An RM writes 0 for "never". @param {number} time */
export const moment = (time) => (time > 0 && time < 8.64e15 ? MOMENT.format(time) : NONE);

/** `NEW_SAVING` becomes `New saving`. @param {string} word */
export const sentence = (word) => word.charAt(0).toUpperCase() + word.slice(1).toLowerCase().replace(/[_-]/g, " ");
