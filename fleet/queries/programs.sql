-- Which programs start most often? It needs Process/Start among forward.events.
SELECT visitParamExtractString(fields, 'ImageFileName') AS program, count() AS starts, uniqExact(host) AS host_count
FROM etwlens.events
WHERE name = 'Process/Start'
GROUP BY program
ORDER BY starts DESC, program
LIMIT 20
