CREATE TEMP TABLE listed AS
SELECT json_extract(value, '$.MetricName') AS name, value AS fields FROM json_each(?1, '$.Metrics');

INSERT OR IGNORE INTO metrics
SELECT name, iif(json_extract(fields, '$.Category') = 'TMA', 'tma_', 'intel_'),
       json_extract(fields, '$.Formula'), json_extract(fields, '$.UnitOfMeasure'),
       json_extract(fields, '$.BriefDescription'), json_extract(fields, '$.ParentCategory'),
       json_extract(fields, '$.CountDomain') LIKE '%Estimated%',
       json_extract(fields, '$.BaseFormula')
FROM listed;

INSERT OR IGNORE INTO operands
SELECT name, json_extract(value, '$.Alias'), json_extract(value, '$.Name')
FROM listed, (SELECT '$.Events' AS list UNION SELECT '$.Constants'), json_each(fields, list);

INSERT INTO members
SELECT trim(value), name
FROM listed,
     json_each('[' || replace(json_quote(json_extract(fields, '$.MetricGroup')), ';', '","')
               || ']');

-- Intel's own groups stop at the second level of the top-down tree, and hold other metrics too.
INSERT INTO members
SELECT 'Level' || json_extract(fields, '$.Level'), name FROM listed
WHERE json_extract(fields, '$.Category') = 'TMA'
  AND name NOT GLOB 'Info_*' AND name NOT GLOB 'Bottleneck_*';

-- Intel writes the formulas out, so only the base formulas show what rests on an estimate.
WITH RECURSIVE estimated(name) AS (
  SELECT name FROM metrics WHERE estimate
  UNION
  SELECT user.name FROM estimated, metrics AS user
  WHERE instr(' ' || user.base_formula || ' ', ' tma_' || lower(estimated.name) || ' ')
)
UPDATE metrics SET estimate = name IN estimated;

DROP TABLE listed;
