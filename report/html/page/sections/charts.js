// The time charts. A value holds for its whole point, so lines are steps.

class Chart extends Plot {
  // Each line also has a `legend`. They share one scope and one unit.
  constructor(timeline, title, lines) {
    super(timeline, title, 120);
    Object.assign(this, { lines, scope: lines[0].scope, unit: lines[0].unit });
    this.values = lines.map(() => el("b"));
    const legends = lines.map((line, i) => el("span", this.swatch(i), line.legend, this.values[i]));
    const about = timeline.recording.metricsByName.get(lines[0].metric)?.about ?? "";
    this.card = el(
      "figure.card",
      el("figcaption", el("h3", { title: about }, title), this.marks()),
      el(".legend", legends),
      this.element,
    );
    this.showValues();
  }

  swatch(index) {
    return el("i", { style: `background: var(--${lineColour(index)})` });
  }

  // What qualifies the least covered line as a whole.
  marks() {
    const totals = this.lines.map((line) =>
      this.timeline.recording.total(line.scope, line.id, line.metric),
    );
    const [worst] = totals.sort((a, b) => (a.coverage ?? 1) - (b.coverage ?? 1));
    return qualifiersElement(worst);
  }

  readingAt(line, index) {
    return line.readings[index] ?? { value: null };
  }

  // The legend has the values at the cursor, or else the totals.
  showValues() {
    const { cursor, recording } = this.timeline;
    const index = cursor === null ? null : this.timeline.indexAt(this.scope, cursor);
    this.lines.forEach((line, i) => {
      const total = recording.total(line.scope, line.id, line.metric);
      const summed = index === null && total.unit !== line.unit;
      const reading = index === null ? total : this.readingAt(line, index);
      this.values[i].textContent = readingWords(reading) + (summed ? " in all" : "");
    });
  }

  onCursor() {
    super.onCursor();
    this.showValues();
  }

  tip(time) {
    const index = this.timeline.indexAt(this.scope, time);
    const row = (line, i) => tipRow([this.swatch(i), line.legend], this.readingAt(line, index));
    return [this.timeline.describe(this.scope, index), index >= 0 && this.lines.map(row)];
  }

  // From 0, and far enough for every peak in view.
  drawScale(context, points) {
    const readings = this.lines.flatMap((line) => points.map(([index]) => line.readings[index]));
    const values = readings.flatMap((r) =>
      r.value === null ? [] : [r.value, r.least, r.greatest],
    );
    const least = Math.min(leastOf(values), 0),
      greatest = Math.max(greatestOf(values), 0);
    const step = roundStep((greatest - least || 1) / 4);
    const low = Math.floor(least / step),
      high = Math.max(Math.ceil(greatest / step - 1e-9), low + 1);
    this.y = (value) =>
      this.bottom - ((value / step - low) / (high - low)) * (this.bottom - this.top);
    for (let tick = low; tick <= high; tick++) {
      const y = Math.round(this.y(tick * step));
      context.fillStyle = colour("rule");
      context.fillRect(this.left, y, this.right - this.left, 1);
      this.drawLabel(context, tick ? quantity(tick * step, this.unit, true) : "0", y);
    }
  }

  drawLine(context, points, line, paint) {
    const steps = new Path2D(),
      band = new Path2D();
    let reached = null;
    for (const [index, point] of points) {
      const { value, least, greatest } = line.readings[index];
      if (value === null) continue;
      const from = this.x(point.start_ns),
        to = Math.max(this.x(point.end_ns), from + 0.1);
      steps[reached === point.start_ns ? "lineTo" : "moveTo"](from, this.y(value));
      steps.lineTo(to, this.y(value));
      band.rect(from, this.y(greatest), Math.max(to - from, 1), this.y(least) - this.y(greatest));
      reached = point.end_ns;
    }
    Object.assign(context, {
      fillStyle: paint,
      strokeStyle: paint,
      lineJoin: "round",
      lineCap: "round",
    });
    context.globalAlpha = 0.25;
    context.fill(band);
    context.globalAlpha = 1;
    context.lineWidth = points.length > this.right - this.left ? 1 : 1.5;
    context.setLineDash(line.estimate ? [4, 4] : []);
    context.stroke(steps);
  }

  paint(context) {
    const points = this.timeline.visible(this.scope);
    this.drawScale(context, points);
    this.clipped(context, () => {
      for (const [i, line] of [...this.lines.entries()].reverse())
        this.drawLine(context, points, line, colour(lineColour(i)));
      this.drawCoverage(context, points, (index) =>
        this.lines.some((line) => isPartial(line.readings[index])),
      );
    });
  }
}

// Each of these gives [title, lines] for every chart.
function socketCharts(recording, wanted) {
  return [...groupBy(wanted, (choice) => choice.title)].flatMap(([title, choices]) => {
    const present = choices.filter(({ metric }) => recording.lines("socket", metric).length);
    return present.map(({ legend, metric }) => [
      choices.length > 1 ? `${title}: ${legend}` : title,
      recording.lines("socket", metric).map((line) => ({ ...line, legend: `socket ${line.id}` })),
    ]);
  });
}

function systemCharts(recording, wanted) {
  return [...groupBy(wanted, (choice) => choice.title)].flatMap(([title, choices]) => {
    const lines = choices.flatMap(({ legend, metric }) =>
      recording.lines("system", metric).map((line) => ({ ...line, legend })),
    );
    return lines.length ? [[title, lines]] : socketCharts(recording, choices);
  });
}

function zoomButtons(timeline) {
  const button = (text, title, onclick) => el("button", { title, ariaLabel: title, onclick }, text);
  const whenZoomed = [
    button("←", "Earlier", () => timeline.pan(-0.5)),
    button("→", "Later", () => timeline.pan(0.5)),
    button("All", "Show all of the time", () => timeline.reset()),
    button("−", "Zoom out", () => timeline.scale(2)),
  ];
  const update = () => whenZoomed.forEach((each) => (each.disabled = !timeline.zoomed));
  timeline.addEventListener("zoom", update);
  update();
  return el(
    ".chooser",
    whenZoomed,
    button("+", "Zoom in", () => timeline.scale(0.5)),
  );
}

function chartsKey(recording, timeline, scope) {
  const step = timeline.resolution(scope),
    finer = el("code");
  const update = () => {
    const [from, to] = [timeline.from, timeline.to].map((ns) =>
      durationWords(ns).replaceAll(" ", ""),
    );
    finer.textContent = timeline.zoomed ? `--from ${from} --to ${to}` : "--from and --to";
  };
  timeline.addEventListener("zoom", update);
  update();
  return el(
    ".legend",
    el("span", "Drag to zoom; double-click to go back."),
    el("span", el("i.tint"), "only partly counted"),
    recording.gaps.length > 0 && el("span", el("i.hatched"), "not recorded"),
    step && el("span", el("i.band"), `least to greatest interval in each point of ${step}`),
    step && el("p", "For finer points, write a page with ", finer),
  );
}

SECTIONS.push({
  order: 30,
  title: "Over time",
  draw(recording, timeline) {
    const [metrics, events] = [0, 1].map((event) =>
      recording.charts.filter((line) => line.event === event),
    );
    const bySocket = socketCharts(recording, recording.charts).filter(
      ([, lines]) => lines.length > 1,
    );
    const views = [
      { title: "System", charts: systemCharts(recording, metrics) },
      { title: "Events", charts: systemCharts(recording, events) },
      { title: "By socket", charts: bySocket },
    ].filter(({ charts }) => charts.length);
    if (!views.length || recording.about.intervals < 2) return null;
    const grid = el(".charts");
    const scopes = chooser(views, (view) => {
      view.cards ??= view.charts.map(([title, lines]) => new Chart(timeline, title, lines).card);
      grid.replaceChildren(...view.cards);
    });
    const clocks = [
      { title: "From the start", utc: false },
      { title: "UTC", utc: true },
    ];
    return [
      el(
        ".tools",
        views.length > 1 && scopes,
        recording.about.started_ms ? chooser(clocks, ({ utc }) => timeline.useUtc(utc)) : null,
        zoomButtons(timeline),
      ),
      grid,
      chartsKey(recording, timeline, views[0].charts[0][1][0].scope),
    ];
  },
});
