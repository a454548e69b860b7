// How full memory and the links were: the share of time at each level of use.

function histogram(bins) {
  const [{ unit, top, platform, high }] = bins;
  const tallest = greatestOf(bins.map(({ share }) => share));
  const edge = (bin) => (top * bin) / bins.length;
  const columns = bins.map(({ bin, share }) => {
    const range = `${quantity(edge(bin), unit)} to ${quantity(edge(bin + 1), unit)}`;
    const title = `${range}: ${quantity(share, "share")} of the time`;
    const isHigh = platform !== null && edge(bin) >= high * platform * (1 - 1e-9);
    return el(
      isHigh ? ".high" : "",
      { title },
      share > 0 && [
        el("small", share < 0.01 ? "<1%" : `${Math.round(100 * share)}%`),
        el("i", { style: `height: ${Math.max((80 * share) / tallest, 1)}px` }),
      ],
    );
  });
  return [
    el(".histogram", columns),
    el(
      ".ends",
      [0, top].map((value) => el("small", quantity(value, unit, true))),
    ),
  ];
}

function bandwidthCard(recording, bins) {
  const [{ label, metric, unit, platform, observed, average, high, high_share }] = bins;
  const figures = [
    ["Average", quantity(average, unit)],
    ["Observed maximum", quantity(observed, unit)],
    ["Platform maximum", platform === null ? "unknown" : quantity(platform, unit)],
    [`Time above ${quantity(high, "share", true)} of that`, quantity(high_share, "share")],
  ];
  return el(
    "figure.card",
    el("figcaption", el("h3", label), qualifiersElement(recording.total("system", 0, metric))),
    histogram(bins),
    el(
      "dl",
      figures.map(([name, text]) => [el("dt", name), el("dd.number", text)]),
    ),
  );
}

SECTIONS.push({
  order: 60,
  title: "Bandwidth",
  draw: (recording) =>
    recording.bandwidth.length > 0 && [
      el(
        ".domains",
        [...groupBy(recording.bandwidth, (bin) => bin.label).values()].map((bins) =>
          bandwidthCard(recording, bins),
        ),
      ),
      el(
        "p.legend",
        "Bars are shares of the time. “One socket” and “one link” take the busiest in each interval.",
      ),
    ],
});
