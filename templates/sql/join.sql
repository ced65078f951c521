-- Each row of the log, once, with its location. Malformed and IPv6 addresses get nulls.
-- geo_network is the first address of the /24, and geo_host the last octet if there is one.
SELECT{{ " /*+ BROADCAST(o1, o2, o3, o4, places) */" if dialect == "spark" }}
  numbered.*,
{% for field, defused in fields.items() %}
{% if defused %}
  -- The CSV file has an apostrophe before these values, to keep spreadsheets from running them.
  CASE WHEN places.location_id IN ({{ defused | join(", ") }}) THEN substr(places.{{ field }}, 2)
    ELSE places.{{ field }} END AS {{ field }}{{ "," if not loop.last }}
{% else %}
  places.{{ field }} AS {{ field }}{{ "," if not loop.last }}
{% endif %}
{% endfor %}
FROM (
  SELECT
    logs.*,
{% if integer %}
    CASE WHEN {{ address }} >= 0 THEN {{ floor(address, 256) }} END AS geo_network,
    {{ address }} - ({{ floor(address, 256) }}) AS geo_host
{% else %}
    CASE WHEN {{ has_network }}
      THEN {{ octet(1) }} * 16777216
        + {{ octet(2) }} * 65536
        + {{ octet(3) }} * 256
    END AS geo_network,
    CASE WHEN {{ has_host }}
      THEN {{ octet(4) }}
    END AS geo_host
{% endif %}
  FROM {{ table }} AS logs
) AS numbered
LEFT JOIN geo_octet2 AS o2 ON o2.ipnum = {{ floor("geo_network", 65536) }}
{% if shuffles %}
LEFT JOIN geo_octet3 AS o3 ON o3.ipnum = geo_network
LEFT JOIN geo_octet4 AS o4 ON o4.ipnum = geo_network + geo_host
{% else %}
-- The two large tables are searched only for the rows that can be in them.
LEFT JOIN geo_octet3 AS o3 ON o3.ipnum = CASE WHEN o2.location_id IS NULL THEN geo_network END
LEFT JOIN geo_octet4 AS o4 ON o4.ipnum = CASE WHEN NOT o3.exact THEN geo_network + geo_host END
{% endif %}
LEFT JOIN geo_octet1 AS o1 ON o1.ipnum = {{ floor("geo_network", 16777216) }}
{% set found = "o4.location_id, o3.location_id, o2.location_id, o1.location_id" %}
{% if dialect == "duckdb" %}
-- An inner join on small numbers is an array lookup here. Location 0 is the row of nulls.
JOIN geo_locations AS places ON places.location_id = COALESCE({{ found }}, 0);
{% else %}
LEFT JOIN geo_locations AS places
  ON places.location_id = COALESCE({{ found }}){{ "\nSETTINGS join_use_nulls = 1" if dialect == "clickhouse" }};
{% endif %}
