select customer from {{ ref('totals') }} where total > {{ var('least') }}
