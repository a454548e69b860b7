INSERT OR IGNORE INTO latencies
SELECT key, json_extract(value, '$.MEAN') FROM json_each(?1, '$.Data');
