{% macro columns(table) %}
(
{% for column, type in tables[table].items() %}
{% set nullable = dialect == "clickhouse" and column not in ("ipnum", "location_id", "exact") %}
  {{ quote }}{{ column }}{{ quote }} {{ "Nullable(%s)" % type if nullable else type }}{{ "," if not loop.last }}
{% endfor %}
)
{%- endmacro %}
{% set csv = format == "csv" %}
{% if dialect in ("athena", "trino") %}
-- First copy each file into a folder of its own name: octet1.parquet to octet1/, and so on.
{% elif dialect == "bigquery" %}
-- First copy the files to Cloud Storage. Run this with a default dataset.
{% elif dialect == "postgresql" %}
-- Run this with psql. It is one transaction, so no query sees half of a release.
\set ON_ERROR_STOP on
{% endif %}
{% if dialect in ("duckdb", "postgresql") %}
BEGIN;
{% endif %}
{% for table in tables %}
{% set name = "geo_" ~ table %}
{% set file = string(location ~ "/" ~ table ~ "." ~ format) %}
{% set folder = string(location ~ "/" ~ table ~ "/") %}

{% if dialect == "duckdb" %}
CREATE OR REPLACE TABLE {{ name }} {{ columns(table) }};
COPY {{ name }} FROM {{ file }} (FORMAT {{ format }}{{ ", HEADER, AUTO_DETECT false" if csv }});
{% elif dialect == "spark" %}
CREATE OR REPLACE TEMPORARY VIEW {{ name }} {{ columns(table) }}
USING {{ format }} OPTIONS (path {{ file }}{{ ", header 'true', escape '\"', multiLine 'true'" if csv }});
{% elif dialect == "clickhouse" %}
CREATE OR REPLACE TABLE {{ name }} {{ columns(table) }}
ENGINE = MergeTree ORDER BY {{ "ipnum" if "ipnum" in tables[table] else "tuple()" }};
INSERT INTO {{ name }} FROM INFILE {{ file }} FORMAT {{ "CSVWithNames" if csv else "Parquet" }};
{% elif dialect == "postgresql" %}
CREATE TABLE IF NOT EXISTS {{ name }} {{ columns(table) }};
TRUNCATE {{ name }};
\copy {{ name }} ({{ quote }}{{ tables[table] | join(quote ~ ", " ~ quote) }}{{ quote }}) FROM {{ file }} WITH (FORMAT csv, HEADER, ENCODING 'UTF8')
{% if table != "ranges" %}
CREATE UNIQUE INDEX IF NOT EXISTS {{ name }}_key ON {{ name }} ({{ tables[table] | first }});
{% endif %}
ANALYZE {{ name }};
{% elif dialect == "athena" %}
DROP TABLE IF EXISTS {{ name }};
CREATE EXTERNAL TABLE {{ name }} {{ columns(table) }}
STORED AS PARQUET LOCATION {{ folder }};
{% elif dialect == "trino" %}
DROP TABLE IF EXISTS {{ name }};
CREATE TABLE {{ name }} {{ columns(table) }}
WITH (format = 'PARQUET', external_location = {{ folder }});
{% elif dialect == "bigquery" %}
CREATE OR REPLACE TABLE {{ name }} {{ columns(table) }};
LOAD DATA INTO {{ name }}
FROM FILES (format = '{{ format | upper }}', uris = [{{ file }}]{{ ", skip_leading_rows = 1, allow_quoted_newlines = true" if csv }});
{% endif %}
{% endfor %}
{% if dialect in ("duckdb", "postgresql") %}

COMMIT;
{% endif %}
