version: 2
models:
  - name: totals
    columns:
      - name: customer
        data_tests: [unique]
