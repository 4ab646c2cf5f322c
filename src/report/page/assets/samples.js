// The samples of a timeline, and the arithmetic of its axes. Nothing here touches the page.
/* exported MEASURES, MARKS, countText, sizeText, sizeUnit, tickStep, parseSamples, thin */

const MEASURES = ["reserved", "allocated", "requested"];
const MARKS = ["flushes", "retries", "failures"];
const KIB = 1024;
const MIB = KIB * KIB;

function countText(count, decimals = 0) {
  return count.toLocaleString("en-US", { maximumFractionDigits: decimals });
}

function sizeUnit(size) {
  if (size >= MIB) return { name: "MiB", bytes: MIB };
  return size >= KIB ? { name: "KiB", bytes: KIB } : { name: "B", bytes: 1 };
}

function sizeText(size) {
  const unit = sizeUnit(size);
  return `${countText(size / unit.bytes, size < 100 * unit.bytes ? 1 : 0)} ${unit.name}`;
}

// The smallest of 1, 2, 5, 10, 20... that covers `span` in at most `most` steps.
function tickStep(span, most) {
  for (let power = 1; ; power *= 10) {
    const factor = [1, 2, 5].find((candidate) => candidate * power * most >= span);
    if (factor) return factor * power;
  }
}

// Samples are separated by spaces, and their fields by commas. Each field is a change from the
// sample before, and is left empty if there is none. A sample lasts until the next, or `end`.
function parseSamples(text, end) {
  const fields = ["event", ...MEASURES, ...MARKS];
  const samples = [];
  let previous = {};
  for (const changes of text.split(" ").filter(Boolean).map((sample) => sample.split(","))) {
    const sample = { end };
    for (const [index, field] of fields.entries()) {
      sample[field] = (previous[field] || 0) + Number(changes[index] || 0);
    }
    previous.end = sample.event;
    samples.push(sample);
    previous = sample;
  }
  return samples;
}

// Merges the samples that show between two events into about `most` columns. A column has the
// highest of each measure and the sum of each mark, so no peak and no mark is lost.
function thin(samples, from, to, most) {
  const columns = [];
  let last = null;
  for (const sample of samples) {
    if (sample.end < from || (sample.end === from && sample.event < from)) continue;
    if (sample.event > to) break;
    const position = Math.floor(((sample.event - from) / (to - from)) * most);
    if (last && last.position === position) {
      MEASURES.forEach((measure) => (last[measure] = Math.max(last[measure], sample[measure])));
      MARKS.forEach((mark) => (last[mark] += sample[mark]));
      last.end = sample.end;
    } else {
      last = { ...sample, position };
      columns.push(last);
    }
  }
  return columns;
}
