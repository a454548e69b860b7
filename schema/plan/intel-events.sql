-- ?2 is the PMU of the file's core events. Where both kinds of core have a name, the P-core wins.
INSERT INTO events
SELECT json_extract(value, '$.EventName'),
       CASE upper(coalesce(json_extract(value, '$.Unit'), ''))
         WHEN '' THEN ?2
         WHEN 'CBO' THEN 'uncore_cbox'
         WHEN 'SBO' THEN 'uncore_sbox'
         WHEN 'QPI LL' THEN 'uncore_qpi'
         WHEN 'UPI LL' THEN 'uncore_upi'
         WHEN 'IMPH-U' THEN 'uncore_arb'
         ELSE 'uncore_' || lower(json_extract(value, '$.Unit'))
       END,
       json_extract(value, '$.BriefDescription'),
       value
FROM json_each(?1, '$.Events') WHERE true
ON CONFLICT DO UPDATE SET pmu = excluded.pmu, about = excluded.about, fields = excluded.fields
WHERE excluded.pmu = 'cpu_core';
