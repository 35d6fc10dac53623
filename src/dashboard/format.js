// Numbers, sizes and times as people read them.

const WHOLE = new Intl.NumberFormat();
const SHORT = new Intl.NumberFormat(undefined, { maximumSignificantDigits: 3 });
/** @type {Intl.DateTimeFormatOptions} */
const CLOCK = {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  hourCycle: "h23",
};
const THIS_YEAR = new Intl.DateTimeFormat(undefined, CLOCK);
const OTHER_YEAR = new Intl.DateTimeFormat(undefined, { ...CLOCK, year: "numeric" });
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
export const GPUS = "yarn.io/gpu";
/** What a list calls the cluster of a job that the gateway holds. */
export const POOL = "heddle.pool";
/** An RM's name for it. */
export const DEFAULT_PARTITION = "<DEFAULT_PARTITION>";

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
  return resource === MEMORY ? "Memory" : resource === CORES ? "Cores" : resource === GPUS ? "GPUs" : resource;
}

/** Memory and cores, and then each other resource of which there is any. @param {Amounts[]} amounts */
export function resourcesIn(amounts) {
  return [...new Set([MEMORY, CORES, ...amounts.flatMap((each) => Object.keys(each).filter((name) => each[name]))])];
}

/** @param {Amounts[]} amounts @returns {Amounts} */
export function sum(amounts) {
  const total = (/** @type {string} */ name) => amounts.reduce((sum, each) => sum + (each[name] ?? 0), 0);
  return Object.fromEntries(resourcesIn(amounts).map((name) => [name, total(name)]));
}

/** As in `2 GiB, 1 core, 1 GPU`. @param {Amounts} amounts */
export function sizeOf(amounts) {
  /** @param {string} name */
  const one = (name) => {
    const [number = 0, noun] = [amounts[name], name === CORES ? "core" : name === GPUS ? "GPU" : ""];
    return name === MEMORY ? size(number) : noun ? counted(number, noun) : `${count(number)} ${name}`;
  };
  return resourcesIn([amounts]).map(one).join(", ");
}

/** As in `3 of 16 GPUs`. @param {string} resource @param {number} part @param {number} whole */
export function portion(resource, part, whole) {
  const unit = resource === MEMORY ? "" : resource === CORES ? " cores" : ` ${resourceName(resource)}`;
  return `${amount(resource, part)} of ${amount(resource, whole)}${unit}`;
}

/** @param {string} label Either name of the default partition will do. */
export const partitionName = (label) => (label && label !== DEFAULT_PARTITION ? label : "Default partition");

/** @param {string} name */
export const clusterName = (name) => (name === POOL ? "At the gateway" : name);

/** As in `in gpu`. @param {string} label */
export const inPartition = (label) => `in ${label || "the default partition"}`;

/** Only what is full reads 100%. @param {number} part @param {number} whole */
export function percent(part, whole) {
  return whole > 0 ? `${count(Math.min(Math.round((100 * part) / whole), part < whole ? 99 : Infinity))}%` : NONE;
}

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
export function moment(time) {
  if (!(time > 0 && time < 8.64e15)) return NONE;
  return (new Date(time).getFullYear() === new Date().getFullYear() ? THIS_YEAR : OTHER_YEAR).format(time);
}

/** `NEW_SAVING` becomes `New saving`. @param {string} word */
export const sentence = (word) => word.charAt(0).toUpperCase() + word.slice(1).toLowerCase().replace(/[_-]/g, " ");

/** What an application has used. @param {Application} app */
export function resourceHours({ memorySeconds, vcoreSeconds }) {
  const hours = (/** @type {number} */ seconds) => count(Math.round(seconds / 36) / 100);
  return `${hours(memorySeconds / 1024)} GiB·h, ${hours(vcoreSeconds)} core·h`;
}
