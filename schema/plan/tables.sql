-- What `plan` keeps of a vendor's files. The other files here each read one JSON text, ?1.
CREATE TABLE events(
  name TEXT PRIMARY KEY COLLATE NOCASE,
  pmu TEXT NOT NULL,
  about TEXT,
  fields TEXT NOT NULL -- A JSON object, with Intel's keys.
);
CREATE TABLE metrics(
  name TEXT PRIMARY KEY COLLATE NOCASE,
  prefix TEXT NOT NULL, -- Keeps it apart from a built-in metric of the same name.
  formula TEXT NOT NULL,
  unit TEXT,
  about TEXT,
  parent TEXT,
  estimate INTEGER,
  base_formula TEXT -- In terms of other metrics.
);
CREATE TABLE operands(metric TEXT, alias TEXT, name TEXT, PRIMARY KEY(metric, alias));
CREATE TABLE members(family TEXT COLLATE NOCASE, metric TEXT);
CREATE TABLE latencies(name TEXT PRIMARY KEY COLLATE NOCASE, cycles REAL);
