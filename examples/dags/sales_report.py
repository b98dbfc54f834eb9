"""Adds up all clean sales by region, in euros, once there are both new sales and new rates.

The report goes to s3://sales/reports/sales_by_region.csv.
"""

import csv
import io
import json
from collections import defaultdict
from decimal import Decimal

import sales_bucket
from airflow.sdk import dag, task
from sales_assets import clean, rates, report


# One run at a time, since they all write the same report.
@dag(schedule=clean & rates, max_active_runs=1, default_args={"retries": 2}, tags=["sales"])
def sales_report():
    @task(inlets=[rates])
    def latest_rates():
        return json.loads(sales_bucket.read(max(sales_bucket.keys("rates/"))))

    @task(inlets=[clean])
    def total_by_region(euros):
        totals = defaultdict(Decimal)
        for key in sales_bucket.keys("clean/"):
            for sale in json.loads(sales_bucket.read(key)):
                totals[sale["region"]] += Decimal(sale["amount"]) * Decimal(euros[sale["currency"]])
        return totals

    @task(outlets=[report])
    def write_report(totals, outlet_events):
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(["region", "total_eur"])
        writer.writerows((region, f"{totals[region]:.2f}") for region in sorted(totals))
        key = "reports/sales_by_region.csv"
        sales_bucket.write(key, text.getvalue())
        outlet_events[report].extra = {"key": key}

    write_report(total_by_region(latest_rates()))


sales_report()
