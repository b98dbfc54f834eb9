"""Reads a sales CSV as spreadsheets save it, or says which line is wrong."""

import csv
import io
import re
from datetime import date

COLUMNS = ("date", "region", "amount", "currency")
CURRENCIES = ("EUR", "GBP", "JPY", "USD")


def parse(content):
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text; save it as CSV UTF-8") from None
    delimiter = ";" if ";" in text.lstrip().partition("\n")[0] else ","
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    rows = ([cell.strip() for cell in row] for row in reader if "".join(row).strip())
    header = [name.lower() for name in next(rows, [])]
    try:
        if missing := [name for name in COLUMNS if name not in header]:
            raise ValueError(f"the header lacks {', '.join(missing)}")
        sales = [_sale(header, row) for row in rows]
    except ValueError as error:
        raise ValueError(f"line {reader.line_num or 1}: {error}") from None
    if not sales:
        raise ValueError("there are no sales below the header")
    return sales


def _sale(header, row):
    if len(row) != len(header):
        raise ValueError(f"it has {len(row)} values, and the header has {len(header)}")
    cells = dict(zip(header, row, strict=True))
    day, region, amount, currency = (cells[name] for name in COLUMNS)
    try:
        day = date.fromisoformat(day).isoformat()
    except ValueError:
        raise ValueError(f"the date {day!r} is not a day such as 2026-01-31") from None
    if not region:
        raise ValueError("the region is empty")
    # Two decimals at most, so that 1,200 is never taken for 1.2.
    if not re.fullmatch(r"-?\d+([.,]\d\d?)?", amount):
        raise ValueError(f"the amount {amount!r} is not a number such as 1200.50")
    if currency.upper() not in CURRENCIES:
        raise ValueError(f"the currency {currency!r} is not one of {', '.join(CURRENCIES)}")
    return {
        "date": day,
        "region": region.title(),
        "amount": amount.replace(",", "."),
        "currency": currency.upper(),
    }
