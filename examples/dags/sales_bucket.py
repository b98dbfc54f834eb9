"""Reads and writes the example's bucket. Any module next to the DAG files ships with them."""

import boto3

from tidegate import bucket


def read(key):
    return boto3.client("s3").get_object(Bucket=bucket("sales"), Key=key)["Body"].read()


def write(key, text):
    boto3.client("s3").put_object(Bucket=bucket("sales"), Key=key, Body=text.encode())


def keys(prefix):
    pages = boto3.client("s3").get_paginator("list_objects_v2")
    found = pages.paginate(Bucket=bucket("sales"), Prefix=prefix)
    return [item["Key"] for page in found for item in page.get("Contents", [])]
