// The heat map: a row for each CPU, with those of one core, node and socket together.

const HEAT_HEIGHT = 512,
  HEAT_PAGE = 256;

class HeatMap extends Plot {
  constructor(timeline, scope) {
    super(timeline, "Heat map of CPUs over time", 0);
    Object.assign(this, { scope, rows: [], lines: new Map() });
  }

  // More units than pixels share rows.
  setUnits(units) {
    const each = Math.ceil(units.length / HEAT_HEIGHT);
    this.rows = [...groupBy(units.entries(), ([i]) => Math.floor(i / each)).values()].map((row) =>
      row.map(([, unit]) => unit),
    );
    const thinnest = units.length > HEAT_PAGE ? 1 : 2;
    this.rowHeight = clamp(Math.floor(320 / this.rows.length), thinnest, 24);
    this.resize(this.rowHeight * this.rows.length);
  }

  setMetric(metric) {
    const lines = this.timeline.recording.lines(this.scope, metric);
    const readings = lines.flatMap((line) => line.readings).filter(({ value }) => value !== null);
    this.lines = new Map(lines.map((line) => [line.id, line]));
    this.shades = new Shades(
      readings.map((reading) => reading[this.track]),
      lines[0].unit,
    );
  }

  // A shared row shows its greatest unit, so that one hot CPU stays visible.
  cell(row, index) {
    let best = { unit: row[0], reading: { value: null } };
    for (const unit of row) {
      const reading = this.lines.get(unit.id)?.readings[index] ?? { value: null };
      if (reading.value === null) continue;
      if (best.reading.value === null || reading[this.track] > best.reading[this.track])
        best = { unit, reading };
    }
    return best;
  }

  tip(time, y) {
    const index = this.timeline.indexAt(this.scope, time);
    const row =
      this.rows[clamp(Math.floor((y - this.top) / this.rowHeight), 0, this.rows.length - 1)];
    const { unit, reading } = this.cell(row, index);
    const label =
      unitWords(this.scope, unit.id) + (row.length > 1 ? `, greatest of ${row.length}` : "");
    return [this.timeline.describe(this.scope, index), index >= 0 && tipRow(label, reading)];
  }

  // Points that share a pixel show the greatest of them too.
  drawRow(context, points, row, y, palette) {
    let last = { x: -1, level: 0 };
    for (const [index, point] of points) {
      const { reading } = this.cell(row, index);
      if (reading.value === null) continue;
      const x = Math.round(this.x(point.start_ns)),
        end = Math.round(this.x(point.end_ns));
      const level = this.shades.level(reading[this.track]);
      const from = x === last.x && level < last.level ? x + 1 : x;
      context.fillStyle = palette[level];
      context.fillRect(from, y, Math.max(end, x + 1) - from, this.rowHeight);
      if (from === x) last = { x, level };
    }
  }

  drawNames(context) {
    const every = 2 ** Math.ceil(Math.log2(Math.max(20 / this.rowHeight, 1)));
    this.rows.forEach(([unit], i) => {
      const y = this.top + i * this.rowHeight;
      if (i % every === 0)
        this.drawLabel(context, unitWords(this.scope, unit.id), y + this.rowHeight / 2);
      context.fillStyle = colour("text");
      if (i && unit.socket !== this.rows[i - 1][0].socket) context.fillRect(this.left - 5, y, 5, 1);
    });
  }

  paint(context) {
    const points = this.timeline.visible(this.scope),
      palette = Shades.palette();
    const lines = [...this.lines.values()];
    this.drawNames(context);
    this.clipped(context, () => {
      context.fillStyle = this.hatch(context);
      context.fillRect(this.left, this.top, this.right - this.left, this.bottom - this.top);
      this.rows.forEach((row, i) =>
        this.drawRow(context, points, row, this.top + i * this.rowHeight, palette),
      );
      this.drawCoverage(context, points, (index) =>
        lines.some((line) => isPartial(line.readings[index])),
      );
    });
  }
}

// The units that have totals, in the order of the topology.
function placedUnits(recording) {
  const scope = recording.cpuScope;
  const places = new Map(recording.cpus.map((cpu) => [cpu[scope], cpu]));
  const units = recording.units(scope).map(({ id }) => ({ ...places.get(id), id }));
  const order = (a, b) => a.socket - b.socket || a.node - b.node || a.core - b.core || a.id - b.id;
  return units.sort(order);
}

function heatPages(units, onChoose) {
  const pages = [units];
  for (let at = 0; at < units.length; at += HEAT_PAGE) pages.push(units.slice(at, at + HEAT_PAGE));
  const words = (page, i) =>
    i ? `Rows ${(i - 1) * HEAT_PAGE + 1} to ${(i - 1) * HEAT_PAGE + page.length}` : "All rows";
  return el(
    "select",
    { ariaLabel: "Rows", onchange: (event) => onChoose(pages[event.target.selectedIndex]) },
    pages.map((page, i) => el("option", words(page, i))),
  );
}

SECTIONS.push({
  order: 40,
  title: "Heat map",
  draw(recording, timeline) {
    const scope = recording.cpuScope,
      units = placedUnits(recording);
    const choices = recording.cpu_metrics.filter(({ metric }) =>
      recording.seriesByKey.has(`${scope} ${metric}`),
    );
    if (!choices.length || recording.about.intervals < 2) return null;
    const map = new HeatMap(timeline, scope),
      legend = el(""),
      step = timeline.resolution(scope);
    let metric = choices[0].metric;
    const update = () => {
      map.setMetric(metric);
      const shared = map.rows[0].length;
      legend.replaceChildren(
        map.shades.legend(shared > 1 && el("span", `Each row is the greatest of ${shared}.`)),
      );
      if (map.element.isConnected) map.draw();
    };
    map.setUnits(units);
    const tracks = chooser(
      [
        { title: `Over each ${step}`, track: "value" },
        { title: "Greatest interval", track: "greatest" },
        { title: "Least", track: "least" },
      ],
      ({ track }) => {
        map.track = track;
        update();
      },
    );
    return [
      el(
        ".tools",
        chooser(choices, (choice) => {
          metric = choice.metric;
          update();
        }),
        step && tracks,
        units.length > HEAT_PAGE &&
          heatPages(units, (page) => {
            map.setUnits(page);
            update();
          }),
      ),
      el(".card", map.element, legend),
    ];
  },
});
