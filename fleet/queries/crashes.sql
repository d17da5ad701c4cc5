-- Which crashes are commonest, and where?
SELECT signature, any(signature_text) AS fault, any(code_name) AS reason, count() AS dumps, max(time) AS latest,
    arraySort(groupUniqArray(host)) AS hosts
FROM etwlens.faults
GROUP BY signature
ORDER BY dumps DESC
LIMIT 20
