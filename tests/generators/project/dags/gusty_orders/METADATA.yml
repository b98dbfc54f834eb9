schedule: "0 4 * * *"
catchup: false
default_args:
  start_date: !datetime [2026, 1, 1]
  retries: 1
