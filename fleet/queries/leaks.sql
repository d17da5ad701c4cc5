-- Which hosts have this leak?
SELECT process, place, uniqExact(host) AS host_count, max(leaked_bytes) AS most_bytes,
    arraySort(groupUniqArray(host)) AS hosts
FROM etwlens.leaks
WHERE verdict = 'leaking'
GROUP BY process, place
ORDER BY host_count DESC, most_bytes DESC
LIMIT 20
