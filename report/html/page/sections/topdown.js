// Where the pipeline's slots went, as a tree of bars.

SECTIONS.push({
  order: 50,
  title: "Top-down",
  draw(recording) {
    let root = -1;
    const rows = recording.topdown.map(({ metric, depth, bottleneck }) => {
      const reading = recording.total("system", 0, metric);
      const words = capital(
        metric.replaceAll("_", " ").replace(/\b(l\d|dram|smt)\b/, (word) => word.toUpperCase()),
      );
      if (!depth) root++;
      const width = 100 * clamp(reading.value, 0, 1);
      const fill = `width: ${width}%; background: var(--${lineColour(root)})`;
      return el(
        depth ? "li.inner" : "li",
        { title: recording.metricsByName.get(metric).about },
        el(
          "span",
          { style: `padding-left: ${1.1 * depth}em` },
          words,
          bottleneck ? el("span.badge.bottleneck", "bottleneck") : null,
        ),
        readingElement(reading),
        el(".bar", el("i", { style: fill })),
      );
    });
    return rows.length > 0 && el("ul.card.tree", rows);
  },
});
