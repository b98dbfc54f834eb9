"""The data that connects the three DAGs."""

from airflow.sdk import Asset

# Each object that lands here is an event.
incoming = Asset("incoming_sales", "s3://sales/incoming/", watch=True)

# These get an event when a task that has them as an outlet succeeds.
clean = Asset("clean_sales", "s3://sales/clean/")
rates = Asset("exchange_rates", "s3://sales/rates/")
report = Asset("sales_report", "s3://sales/reports/")
