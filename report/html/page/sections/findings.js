// What to know first: the findings, what could not be measured, and the other notices.

SECTIONS.push({
  order: 10,
  title: "Findings",
  draw: (recording) =>
    recording.findings.length > 0 &&
    el(
      "ul.card.notes",
      recording.findings.map(({ kind, evidence }) =>
        el("li", el(`span.badge.${kind}`, kind), el("p", evidence)),
      ),
    ),
});

function note(subject, cause, remedy) {
  return el("li", el("b", subject), el("p", cause, remedy && el("small", `Remedy: ${remedy}`)));
}

// A chart's title if all of it is missing, and else the metrics.
function missingWords(recording, missing) {
  const names = new Set(missing.map(({ metric }) => metric));
  const absent = new Set(recording.missing.map(({ metric }) => metric));
  return [...groupBy(recording.charts, (line) => line.title)]
    .flatMap(([title, lines]) => {
      const own = lines.map(({ metric }) => metric).filter((metric) => names.has(metric));
      return own.length && lines.every(({ metric }) => absent.has(metric)) ? [title] : own;
    })
    .join(", ");
}

function noticeNote({ subject, cause, remedy, time_ns, times }) {
  const when = [
    times > 1 && `${times} times`,
    time_ns && `${times > 1 ? "first " : ""}at ${durationWords(time_ns)}`,
  ];
  const said = when.filter(Boolean).join(", ");
  return note(said ? `${subject} (${said})` : subject, cause, remedy);
}

// Long lists would push the charts out of sight.
function foldedNotes(notes, shown) {
  const rest = notes.slice(shown);
  return [
    el("ul.notes", notes.slice(0, shown)),
    rest.length > 0 && el("details", el("summary", `${rest.length} more`), el("ul.notes", rest)),
  ];
}

SECTIONS.push({
  order: 20,
  title: "Not measured",
  draw(recording) {
    const expected = recording.missing.filter((missing) => missing.expected);
    const notes = [...groupBy(expected, (missing) => missing.cause).values()].map((group) =>
      note(missingWords(recording, group), group[0].cause, group[0].remedy),
    );
    if (!recording.about.intervals) notes.push(note("Everything", "no interval was replayed"));
    notes.push(...recording.notices.map(noticeNote));
    const unlisted = (recording.notices[0]?.kinds ?? 0) - recording.notices.length;
    if (unlisted)
      notes.push(
        note(
          counted(unlisted, "further notice"),
          "the notices table of pmutape-report sql has them",
        ),
      );
    return notes.length > 0 && el(".card", foldedNotes(notes, 3));
  },
});
