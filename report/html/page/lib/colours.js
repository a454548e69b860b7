// Colours for canvases. The style sheet has them, so that they follow light and dark.

const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
const lineColour = (index) => `line-${index % 8}`;

// A round step of 1, 2, 2.5 or 5 times a power of ten that is at least this.
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 2.5, 5, 10].find((factor) => power * factor >= least * (1 - 1e-9));
}

// Maps the values to shades, from 0 (or the least, if that is negative) up to a round number.
class Shades {
  constructor(values, unit) {
    const greatest = Math.max(greatestOf(values), 0) || 1;
    const step = roundStep(greatest / 5);
    this.unit = unit;
    this.low = Math.min(leastOf(values), 0);
    this.high = unit === "share" && greatest <= 1 ? 1 : Math.ceil(greatest / step) * step;
  }

  // From 0 to 100.
  level(value) {
    return Math.round((100 * (value - this.low)) / (this.high - this.low));
  }

  // A CSS colour for each level.
  static palette() {
    const stops = [0, 1, 2, 3, 4].map((i) =>
      colour(`heat-${i}`)
        .match(/\w\w/g)
        .map((x) => parseInt(x, 16)),
    );
    return Array.from({ length: 101 }, (_, level) => {
      const at = Math.min(Math.floor(level / 25), 3),
        part = level / 25 - at;
      const mixed = stops[at].map((from, i) => from + part * (stops[at + 1][i] - from));
      return `rgb(${mixed.map(Math.round)})`;
    });
  }

  legend(...notes) {
    return el(
      ".legend",
      notes,
      el(
        "span",
        quantity(this.low, this.unit, true),
        el("i.ramp"),
        quantity(this.high, this.unit, true),
      ),
      el("span", el("i.hatched"), "not measured"),
    );
  }
}
