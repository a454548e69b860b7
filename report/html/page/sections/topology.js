// The machine as sockets, NUMA nodes, cores and CPUs, shaded by a metric's totals.

function cpuTip(recording, cpu) {
  const scope = recording.cpuScope;
  const within = ["core", "node", "socket"]
    .filter((key) => cpu[key] !== null)
    .map((key) => `${key} ${cpu[key]}`);
  const row = ({ title, metric }) => tipRow(title, recording.total(scope, cpu[scope], metric));
  return [
    el(
      ".when",
      unitWords("cpu", cpu.cpu),
      el("small", [...within, cpu.kind].filter(Boolean).join(" · ")),
    ),
    recording.measured(scope, recording.cpu_metrics).map(row),
  ];
}

function machineElement(cpus, cells) {
  const by = (items, key) => [...groupBy(items, (cpu) => cpu[key])].sort(([a], [b]) => a - b);
  const cores = (items) =>
    el(
      ".cores",
      [...groupBy(items, (cpu) => cpu.core ?? `alone ${cpu.cpu}`).values()].map((siblings) =>
        el(
          ".core",
          siblings.map((cpu) => cells.get(cpu)),
        ),
      ),
    );
  const kinds = (items, node) =>
    [...groupBy(items, (cpu) => cpu.kind)].map(([kind, same]) => [
      el(
        "small",
        [node !== null && `Node ${node}`, kind && `${kind} cores`].filter(Boolean).join(", "),
      ),
      cores(same),
    ]);
  return el(
    cpus.length > 512 ? ".machine.dense" : ".machine",
    by(cpus, "socket").map(([socket, own]) =>
      el(
        ".card",
        el("h3", socket === null ? "CPUs" : `Socket ${socket}`),
        by(own, "node").map(([node, items]) => kinds(items, node)),
      ),
    ),
  );
}

SECTIONS.push({
  order: 70,
  title: "Topology",
  draw(recording) {
    if (!recording.cpus.length) return null;
    const scope = recording.cpuScope,
      legend = el("");
    const cells = new Map(
      recording.cpus.map((cpu) => [
        cpu,
        el(
          "span.cpu",
          {
            onpointermove: (event) => showTip(event, cpuTip(recording, cpu)),
            onpointerleave: hideTip,
          },
          String(cpu.cpu),
        ),
      ]),
    );
    const shade = ({ metric }) => {
      const readings = recording.cpus.map((cpu) => recording.total(scope, cpu[scope], metric));
      const shades = new Shades(
        readings.flatMap(({ value }) => value ?? []),
        readings[0].unit,
      );
      [...cells.values()].forEach((cell, i) => {
        const level = readings[i].value === null ? null : shades.level(readings[i].value);
        const stop = Math.min(Math.floor(level / 25), 3);
        const upper = `var(--heat-${stop + 1}) ${4 * level - 100 * stop}%`;
        const mix = `color-mix(in srgb, ${upper}, var(--heat-${stop}))`;
        cell.className = level === null ? "cpu hatched" : level > 55 ? "cpu hot" : "cpu";
        cell.style.backgroundColor = level === null ? "" : mix;
      });
      legend.replaceChildren(shades.legend());
    };
    const choices = recording.measured(scope, recording.cpu_metrics);
    return [
      choices.length > 0 && el(".tools", chooser(choices, shade)),
      machineElement(recording.cpus, cells),
      legend,
    ];
  },
});
