INSERT OR IGNORE INTO events
SELECT key, 'cpu', json_extract(value, '$.description'),
       json_object('EventCode', json_extract(value, '$.code'))
FROM json_each(?1, '$.events');

INSERT OR IGNORE INTO metrics(name, prefix, formula, unit, about)
SELECT key, 'arm_', json_extract(value, '$.formula'), json_extract(value, '$.units'),
       json_extract(value, '$.description')
FROM json_each(?1, '$.metrics');

INSERT INTO members
SELECT family.key, member.value
FROM json_each(?1, '$.groups.metrics') AS family, json_each(family.value, '$.metrics') AS member;
