"""Filling format 4's table of charges from what the history and the last two days' counts still tell."""

_IS_PAID = "provider NOT IN ('agnes', 'placeholder')"
_FROM_THE_HISTORY = f"""
    INSERT INTO charges (generation, provider, model, project, at, paid, state, amount, currency, seconds)
    SELECT id, provider, model, project, at, {_IS_PAID}, state,
        CAST(round(cost * 1e10) AS INTEGER), CASE WHEN cost IS NOT NULL THEN 'USD' END, seconds
    FROM (
        SELECT id,
            json_extract(data, '$.request.provider') AS provider,
            json_extract(data, '$.request.model') AS model,
            CASE WHEN NOT private THEN json_extract(data, '$.project') END AS project,
            coalesce((SELECT at FROM spending WHERE job = id), created) AS at,
            CASE
                WHEN json_extract(data, '$.phase') = 'done' OR json_extract(data, '$.receipt.link') != '' THEN 'billed'
                WHEN runner IS NOT NULL THEN 'reserved'
                WHEN json_extract(data, '$.error.may_be_billed') THEN 'doubtful'
            END AS state,
            CASE WHEN json_extract(data, '$.receipt.usage.cost') BETWEEN 0 AND 10000
                THEN json_extract(data, '$.receipt.usage.cost') END AS cost,
            CASE WHEN json_extract(data, '$.phase') = 'done'
                THEN json_extract(data, '$.attempts[#-1].seconds') END AS seconds
        FROM generations WHERE key IS NOT NULL AND seq > 0
    ) WHERE state IS NOT NULL
"""
# Charges for deleted records and for second tries, which still count against the day's limit.
_FROM_THE_COUNTS = f"""
    INSERT INTO charges (generation, provider, model, at, paid, state)
    SELECT job, provider, '', at, {_IS_PAID}, 'billed' FROM spending WHERE job NOT IN (SELECT generation FROM charges)
"""
STEPS = (_FROM_THE_HISTORY, _FROM_THE_COUNTS, "DROP TABLE spending")
